"""Training, the teacher and export: everything that needs torch at run time."""

from importlib.metadata import version

from cbr_yolo.errors import InputError
from cbr_yolo.offline import stay_offline
from cbr_yolo.plugin.hook import unsupported

# Here, so that it comes before any of these modules imports Ultralytics or NNCF.
stay_offline()
if problem := unsupported(version("ultralytics")):
    raise InputError(f"Ultralytics {version('ultralytics')}", problem)
