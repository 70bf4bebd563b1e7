# The fast variant: MobileNetV4-small under a thin neck. docs/models.md has the profile behind it.
nc: 4 # replaced by the dataset's class count
box_loss: inner_mpdiou
weather: 0.5
fast_cpu: true
activation: nn.ReLU() # fuses into an int8 convolution at no cost
reg_max: 1 # distances are predicted directly, with no softmax to decode

# [from, repeats, layer, [output channels, ...]]
backbone:
  - [-1, 1, Conv, [32, 3, 2]]
  - [-1, 1, Conv, [32, 3, 2]]
  - [-1, 1, Conv, [32, 1]]
  - [-1, 1, Conv, [96, 3, 2]]
  - [-1, 1, Conv, [64, 1]] # 4: P3
  - [-1, 1, InvertedBottleneck, [96, 3, 5, 5, 2]] # expansion, first and middle kernels, stride
  - [-1, 4, InvertedBottleneck, [96, 2, 0, 3]]
  - [-1, 1, InvertedBottleneck, [96, 4, 3, 0]] # 7: P4
  - [-1, 1, InvertedBottleneck, [128, 6, 3, 3, 2]]
  - [-1, 1, InvertedBottleneck, [128, 4, 5, 5]]
  - [-1, 1, InvertedBottleneck, [128, 4, 0, 5]]
  - [-1, 1, InvertedBottleneck, [128, 3, 0, 5]]
  - [-1, 2, InvertedBottleneck, [128, 4, 0, 3]] # 12: P5

head:
  - [-1, 1, SPPF, [128, 5]]
  - [-1, 1, Conv, [160, 3]] # 14
  - [-1, 1, nn.Upsample, [None, 2, nearest]]
  - [[-1, 7], 1, Concat, [1]]
  - [-1, 1, Conv, [96, 1]]
  - [-1, 2, Bottleneck, [96, True, 1, [3, 3], 1.0]] # 18: out at stride 16

  - [-1, 1, Conv, [32, 1]]
  - [-1, 1, nn.Upsample, [None, 2, nearest]]
  - [[-1, 4], 1, Concat, [1]]
  - [-1, 1, Conv, [32, 1]]
  - [-1, 1, Conv, [48, 3]] # 23: out at stride 8, kept thin because it has the most cells

  - [18, 1, Conv, [128, 3, 2]]
  - [[-1, 14], 1, Concat, [1]]
  - [-1, 1, Conv, [160, 1]]
  - [-1, 1, Bottleneck, [160, True, 1, [3, 3], 1.0]] # 27: out at stride 32

  - [[23, 18, 27], 1, SlimDetect, [nc]]
