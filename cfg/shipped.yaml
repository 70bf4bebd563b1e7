# How tools/train_shipped.py trains the shipped models, and what their cards say.
about:
  data: >-
    1,102 training photos with 2,518 cows, and simulated barns filled with those cows and with drawn
    ones. No footage of a real barn camera. Validation has 100 photos and test 150.
  credit: >-
    Photos and boxes: COCO 2017 (Lin et al. 2014; annotations CC BY 4.0, photos under their owners'
    Flickr terms), by way of github.com/Ji-Yeon-98/CowDetect. The behaviors are model-labelled.
    Trained with DINOv2 (Meta) and Segment Anything (Meta), and for cbr-yolo-fast from timm's
    MobileNetV4; all three are Apache-2.0.
  limits: >-
    Most photos are of pastures at eye level, so the figures say little about any one barn. Cows under
    about 30 pixels long are missed, and other large animals are taken for cows. A single frame tells
    walking from standing poorly. From straight above, lying and standing are unverified.
  license: AGPL-3.0

models:
  behavior:
    side_px: 1920
    threshold: 0.23
    recipe:
      stages:
        - pictures: 10000
          style: { shortest_px: 13, least_seen: 0.16, clutter: 2 }
          schedule: { steps: 3000, batch: 16, learning_rate: 0.003, weight_decay: 0.1, orthogonal: true }
        - pictures: 12000
          schedule: { steps: 300, batch: 16, learning_rate: 0.0005, weight_decay: 0.1, orthogonal: true }
    training: >-
      Half an hour on two CPU cores. encoder.onnx is facebook/dinov2-small (Meta, Apache-2.0) in int8, and is
      not trained. The first stage's scenes differed a little from the recipe's, in their clutter and their
      range of sizes, so expect close figures and not equal ones. The scenes, the threshold and the zooms were
      chosen while looking at the real cameras that it is measured on.
    limits: >-
      Cows that others mostly hide are missed. From straight above, it tells lying from standing poorly until
      it is taught. Other large animals are taken for cows, and a single frame tells walking from standing
      poorly.
    replaces:
      - 01833860ee5cf12ca8bb5ba1dfa34837d30ac5201cf5efa35d4271bb1fba3be0
      - 2461c0f5dc2b9ea02d914aea8d33ff4f0d14c8821fce7625fa8f83647803f9b5

  cbr-yolo-fast:
    recipe:
      backbone: timm/mobilenetv4_conv_small.e2400_r224_in1k
      stages:
        - schedule: { steps: 6700, batch: 64, learning_rate: 0.0015 }
        - schedule: { steps: 1600, batch: 16, learning_rate: 0.0003, weight_decay: 0.01 }
          distill: 0
          frozen: 5
          size: [448, 352]
    training: >-
      The first stage took 15 minutes on an H100, and the second 20 on one CPU core. The first differed from
      the recipe: its barns had fewer and larger cows, its photos were recompressed, DINOv2's weights were
      rounded to 8 bits, and the learning rate also fell to zero at the halfway point. Expect close figures,
      not equal ones.
    replaces:
      - 01833860ee5cf12ca8bb5ba1dfa34837d30ac5201cf5efa35d4271bb1fba3be0

  cbr-yolo:
    recipe:
      stages:
        - schedule: { steps: 5500, batch: 64, learning_rate: 0.004 }
    training: >-
      15 minutes on an H100. That run differed from the recipe as the first stage of cbr-yolo-fast did.
