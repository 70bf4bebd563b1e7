# How tools/train_shipped_bcs.py trains the shipped body condition models, and what their cards say.
scenes:
  data: >-
    Drawn scenes only: simulated cows, the rumps of depth frames grafted onto them and given coats, and
    410 cows cut out of photos, whose rumps are model-labelled. No real color picture from above.
  credit: >-
    Depth frames: Jialong Zhang, China Agricultural University, github.com/Kznnd/lshape-analyser (AGPL-3.0).
    Photos: COCO 2017 (Lin et al. 2014; annotations CC BY 4.0, photos under their owners' Flickr terms).
    Cut out by Segment Anything and labelled with DINOv2 (both Meta, Apache-2.0).
  license: AGPL-3.0

tail:
  stages:
    - { side_px: 256, frozen: 0, schedule: { steps: 400, batch: 24, learning_rate: 0.004 } }
    - { side_px: 320, frozen: 2, schedule: { steps: 2600, batch: 22, learning_rate: 0.003 } }
    - { side_px: 384, frozen: 2, schedule: { steps: 1000, batch: 18, learning_rate: 0.0012 } }
    - { side_px: 384, frozen: 2, schedule: { steps: 4600, batch: 18, learning_rate: 0.002 } }
    - { side_px: 448, frozen: 2, schedule: { steps: 350, batch: 20, learning_rate: 0.0003 } }
  about:
    viewpoint: from above, with the rump from a thirteenth to a third of the frame's longer side
    training: >-
      About 140 minutes on one CPU core. Some 40 of them were a start that the recipe leaves out, with SSD's own
      loss, and the scenes were made more varied along the way. From scratch, expect to need more steps.
    limits: A raised head can pass for a rump in a single frame. Figures are in docs/results.md.
    replaces: [0de090f5aab32526c8ac85005d582c6a61fab5350e7b413fa504476e1875ab8c]

outliner:
  schedule: { steps: 4000, batch: 16, learning_rate: 0.0012, orthogonal: true }
  about:
    viewpoint: a crop around a tail, from above
    training: >-
      15 minutes on one CPU core, from timm's MobileNetV4 (Apache-2.0), on scenes a little less varied than
      those that the recipe draws.
    limits: It errs where a black coat meets a dark floor.

depth:
  viewpoint: a Kinect v2 about 1 m above and behind the rump, tilted 15 to 40 degrees from straight down
  about:
    data: 162 frames of one herd, with scores from 2.5 to 3.5 and no cow ids.
    credit: Jialong Zhang, China Agricultural University, github.com/Kznnd/lshape-analyser (AGPL-3.0).
    license: AGPL-3.0
