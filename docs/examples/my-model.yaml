# A small detector that uses the layer and the loss in my_parts.py, with CBR-YOLO's head.
nc: 4
box_loss: giou
weather: 0.5

backbone:
  - [-1, 1, StarStem, [16]]
  - [-1, 1, StarStage, [16, 1]]
  - [-1, 1, StarStage, [32, 1]]
  - [-1, 1, StarStage, [64, 1]]
  - [-1, 1, SqueezeExcite, [64, 4]]

head:
  - [[2, 4], 1, LMFDDetect, [nc, 32]]
