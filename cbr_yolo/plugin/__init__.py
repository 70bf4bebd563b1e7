"""The only code that patches Ultralytics."""
