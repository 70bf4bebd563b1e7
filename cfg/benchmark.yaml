# What `cbr-yolo benchmark` compares. To add a detector, add a line: `name: {config: its.yaml}`.
# `makers` is the parameter count that its makers publish for COCO, and `variant` says why ours differs.
detectors:
  cbr-yolo: { config: cbr-yolo.yaml }
  cbr-yolo-fast: { config: cbr-yolo-fast.yaml }
  ssd: { config: ssd300, makers: 35.64e+6, variant: "SSD300-VGG16, always at 300 px; the makers count 91 classes" }
  faster-rcnn: { config: faster-rcnn, makers: 41.76e+6, variant: "ResNet-50 FPN; the makers count 91 classes" }
  yolov3: { config: yolov3.yaml, makers: 61.9e+6, variant: "Ultralytics' YOLOv3u, with YOLOv8's anchor-free head" }
  yolov3-tiny: { config: yolov3-tiny.yaml, makers: 8.85e+6, variant: "Ultralytics' YOLOv3-tinyu, with YOLOv8's head" }
  yolov5n: { config: yolov5n.yaml, makers: 1.9e+6, variant: "Ultralytics' YOLOv5nu, with YOLOv8's head" }
  yolov6n: { config: yolov6n.yaml, makers: 4.7e+6, variant: "Ultralytics' YOLOv6n, with plain convolutions and YOLOv8's head" }
  yolov7-tiny: { config: yolov7-tiny.yaml, makers: 6.2e+6, variant: "with anchor-free boxes" }
  yolov8n: { config: yolov8n.yaml, makers: 3.2e+6 }
  yolov8s: { config: yolov8s.yaml, makers: 11.2e+6 }
  yolov8m: { config: yolov8m.yaml, makers: 25.9e+6 }
  yolov9t: { config: yolov9t.yaml, makers: 2.0e+6, variant: "Ultralytics' YOLOv9t" }
  yolov10n: { config: yolov10n.yaml, makers: 2.3e+6, variant: "run on its one-to-many head, with the same merging as the rest" }
  yolo11n: { config: yolo11n.yaml, makers: 2.6e+6 }
  yolo26n: { config: yolo26n.yaml, makers: 2.4e+6, variant: "run on its one-to-many head, with the same merging as the rest" }

# YOLOv8n with the paper's parts swapped in. `lska-at-X` puts LSKA after every X layer.
ablations:
  table6-1: { parts: [] }
  table6-2: { parts: [inner_mpdiou] }
  table6-3: { parts: [inner_mpdiou, starnet] }
  table6-4: { parts: [inner_mpdiou, starnet, lska] }
  table6-5: { parts: [inner_mpdiou, mcfp] }
  table6-6: { parts: [inner_mpdiou, lska, mcfp] }
  table6-7: { parts: [inner_mpdiou, starnet, mcfp] }
  table6-8: { parts: [inner_mpdiou, starnet, lska, mcfp] }
  table6-9: { parts: [inner_mpdiou, starnet, lska, mcfp, lmfd] }
  # The fourth position, in SPPF, is table6-8.
  table7-starnet: { parts: [inner_mpdiou, starnet, mcfp, lska-at-StarStage] }
  table7-c2f: { parts: [inner_mpdiou, starnet, mcfp, lska-at-C2f] }
  table7-mcfp: { parts: [inner_mpdiou, starnet, mcfp, lska-at-MCFP] }
  # The other head is table6-1's. CIoU is table6-1's loss too, and Inner-MPDIoU is table6-2's.
  table8-lmfd: { parts: [lmfd] }
  loss-inner-iou: { parts: [inner_iou] }
  loss-mpdiou: { parts: [mpdiou] }

# The tail-SSD paper's comparison. Every one starts from scratch.
tail:
  improved-ssd-locator: { method: improved-ssd }
  improved-ssd: { method: improved-ssd, score_classes: true }
  ssd300: { method: ssd300, score_classes: true }
  yolov3: { method: yolov3, score_classes: true }
