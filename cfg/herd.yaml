# The ranges that `cbr-yolo herd alerts` and `herd report` use. Sources and breeds disagree, so copy
# this file, edit it, and pass it as --profile. Lines that you leave out keep these values.
too_thin: 2.5 # a score below this
too_fat: 3.75 # a score above this
most_loss: 0.5 # since calving, or within `loss_days`
loss_days: 75

# The band that the report draws: [from this day in milk, lowest, highest]. It raises no alert.
band:
  - [0, 2.75, 3.25]
  - [31, 2.5, 3.0]
  - [101, 2.75, 3.25]
  - [201, 3.0, 3.75]

unseen_days: 7 # where a camera or a tag reader sees the cows daily
unscored_days: 60 # where people score them
forget_days: 120 # after which a cow is taken to have left

least_lying_hours: 10 # the usual target is 12 to 14, and herds average about 11
most_lying_drop: 0.15 # as a share of the pen's own two weeks before
