# How tools/train_shipped.py trains the shipped models, and what their cards say.
recipes:
  cbr-yolo-fast:
    backbone: timm/mobilenetv4_conv_small.e2400_r224_in1k
    schedule: { steps: 6700, batch: 64, learning_rate: 0.0015 }
  cbr-yolo:
    schedule: { steps: 5500, batch: 64, learning_rate: 0.004 }

about:
  data: >-
    1,102 training photos with 2,518 cows, and simulated barns filled with those cows and with drawn
    ones. No footage of a real barn camera. Validation has 100 photos and test 150.
  credit: >-
    Photos and boxes: COCO 2017 (Lin et al. 2014; annotations CC BY 4.0, photos under their owners'
    Flickr terms), by way of github.com/Ji-Yeon-98/CowDetect. The behaviors are model-labelled.
    Trained with DINOv2 (Meta) and Segment Anything (Meta), and for cbr-yolo-fast from timm's
    MobileNetV4; all three are Apache-2.0.
  training: >-
    15 minutes on an H100 that both models shared. That run differed from the recipe in small ways: its
    photos were recompressed, DINOv2's weights were rounded to 8 bits, and the learning rate also fell to
    zero at the halfway point before it resumed its cosine. Expect close figures, not equal ones.
  limits: >-
    Most photos are of pastures at eye level, so the figures say little about any one barn. Cows under
    about 30 pixels long are missed, and other large animals are taken for cows. A single frame tells
    walking from standing poorly. From straight above, lying and standing are unverified.
  license: AGPL-3.0

teacher:
  training: >-
    facebook/detr-resnet-50 with its large-animal classes pooled, then logistic regression on
    facebook/dinov2-small features of each crop. Only that regression is stored here. DETR was trained
    on these photos, so its boxes cannot be scored fairly on them.
