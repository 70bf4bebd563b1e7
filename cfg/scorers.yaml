# The methods of `cbr-yolo train scorer`, `train depth` and `train contour`. docs/bcs-training.md explains them.
# `like` copies another method. The keys are those of `Recipe` in cbr_yolo/training/scorers/recipes.py.
scorer:
  outline: { takes: outline, learner: outline }
  frozen: { takes: pixels, learner: frozen, backbone: facebook/dinov2-small, gray: true }

  # The tail-scorer paper's ablation (its Table 6)
  a1: { takes: pixels, learner: network, backbone: timm/efficientnet_b0.ra_in1k }
  a2: { like: a1, squeeze: true }
  a3: { like: a1, spatial: true }
  a4: { like: a1, smoothing: 0.1 }
  a5: { like: a1, head: yolo }
  a6: { like: a2, spatial: true }
  a7: { like: a6, smoothing: 0.1 }
  a8: { like: a7, head: yolo }
  ordinal: { like: a8, ordinal: true, gray: true }

  # Its baselines (Table 1), and its student
  efficientnet-b0: { like: a1 }
  mobilenetv3-large: { like: a1, backbone: timm/mobilenetv3_large_100.ra_in1k }
  mobilenetv3-small: { like: a1, backbone: timm/mobilenetv3_small_100.lamb_in1k }
  mobilenetv2: { like: a1, backbone: timm/mobilenetv2_100.ra_in1k }
  squeezenet: { like: a1, backbone: squeezenet }
  shufflenet: { like: a1, backbone: shufflenet }
  student: { like: mobilenetv2, teacher: a8 }

depth:
  hollows: { takes: hollows, learner: ridge }
  model1: { takes: channels, learner: network, backbone: squeezenet, channels: 1, epochs: 40, muon: true }
  model2: { like: model1, channels: 2 }
  model3: { like: model1, channels: 3 }
  model4: { takes: channels, learner: network, backbone: timm/vgg16.tv_in1k, head: dense, frozen_layers: 31 }
  model5: { like: model4, head: fire, muon: true }
  model6: { like: model4, after: model4, frozen_layers: 24, learning_rate: 0.00003, epochs: 8 }
  model7: { like: model6, after: model5, head: fire }
  model8: { takes: channels, learner: ensemble, members: [model2, model3, model6, model7] }

contour:
  pls-regressor: { takes: contours, learner: pls }
  pls-classifier: { like: pls-regressor, classify: true }
  gbm-regressor: { takes: contours, learner: gbm }
  gbm-classifier: { like: gbm-regressor, classify: true }
  mlp-regressor: { takes: contours, learner: mlp }
  mlp-classifier: { like: mlp-regressor, classify: true }
  search: { takes: contours, learner: search }
