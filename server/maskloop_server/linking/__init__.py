"""Requests for tracker training and for linking detections into tracks."""
