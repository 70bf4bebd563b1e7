"""Training, the teacher and export: everything that needs torch at run time."""

from cbr_yolo.offline import stay_offline

# Here, so that it comes before any of these modules imports Ultralytics or NNCF.
stay_offline()
