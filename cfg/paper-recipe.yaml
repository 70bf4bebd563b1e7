# The CBR-YOLO paper's training settings: yolo train cfg=cfg/paper-recipe.yaml model=... data=...
# The paper names its augmentations but not their strengths or its epochs, so those are ours.
imgsz: 640
batch: 32
epochs: 300
optimizer: SGD
lr0: 0.01
momentum: 0.937
weight_decay: 0.0005

translate: 0.2 # random crop
scale: 0.5
fliplr: 0.5
hsv_h: 0.015
hsv_s: 0.7
hsv_v: 0.4
mosaic: 0.0 # not in the paper
augmentations:
  - transform: { __class_fullname__: GaussNoise, std_range: [0.01, 0.06], p: 0.3 }
