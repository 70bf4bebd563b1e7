# What the two clips from github.com/JasonHuang0119/Cow-action-detection show, for tools/barn_check.py.
# Model-labelled from frames 1 to 6 s apart. Nothing that ships was trained on these clips.
# `at` is a point on the cow's body, in pixels. `moves_s` is when she changes place or rises.
resting.mp4:
  - { at: [195, 245], lying: true }
  - { at: [220, 100], lying: true }
  - { at: [380, 135], lying: true }
  - { at: [272, 40], lying: true }
  - { at: [362, 28], lying: false, moves_s: [0, 6] }
on-their-feet.mp4:
  - { at: [235, 140], lying: false }
  - { at: [385, 120], lying: false }
  - { at: [308, 46], lying: true }
  - { at: [152, 78], lying: false, moves_s: [0, 12] }
  - { at: [210, 52], lying: false, moves_s: [0, 12], walks: true }
