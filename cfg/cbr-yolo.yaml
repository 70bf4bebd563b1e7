# CBR-YOLO as published: StarNet, SPPF-LSKA, the MCFP neck, the LMFD head and Inner-MPDIoU.
nc: 4 # replaced by the dataset's class count
box_loss: inner_mpdiou # or ciou, inner_iou, mpdiou
weather: 0.5 # the share of training images that weather_synth changes
fast_cpu: true # on a CPU, train with every core, channels last and bfloat16

# [from, repeats, layer, [output channels, ...]]
backbone:
  - [-1, 1, StarStem, [32]]
  - [-1, 1, StarStage, [16, 1]]
  - [-1, 1, StarStage, [32, 1]] # 2: P3
  - [-1, 1, StarStage, [64, 3]] # 3: P4
  - [-1, 1, StarStage, [128, 1]]
  - [-1, 1, SPPFLSKA, [256]] # 5: P5

head:
  - [[2, 3, 5], 1, MCFP, [96]] # 6: focus at P4
  - [6, 1, Conv, [64, 3, 2]] # spread to P5
  - [[-1, 5], 1, Concat, [1]]
  - [-1, 1, C2f, [128]] # 9
  - [6, 1, nn.Upsample, [None, 2, nearest]] # spread to P3
  - [[-1, 2], 1, Concat, [1]]
  - [-1, 1, C2f, [64]] # 12

  - [[12, 6, 9], 1, MCFP, [144]] # 13: focus again
  - [13, 1, Conv, [64, 3, 2]]
  - [[-1, 7, 9], 1, Concat, [1]]
  - [-1, 1, C2f, [192]] # 16
  - [13, 1, nn.Upsample, [None, 2, nearest]]
  - [[-1, 10, 12], 1, Concat, [1]]
  - [-1, 1, C2f, [64]] # 19

  - [[19, 13, 16], 1, LMFDDetect, [nc, 64]]
