"""TrackR-CNN options, defined here so that the server can validate them without importing torch."""

from typing import Literal

TrackRcnnSize = Literal["full", "small", "tiny"]
TemporalComponent = Literal["none", "1xconv3d", "2xconv3d", "1xconvlstm", "2xconvlstm"]
AssociationMechanism = Literal["association", "mask-iou", "box-iou", "box-centre"]
# "flow" is a per-frame Mask R-CNN linked by warped masks. "boxes" adds masks to box tracks that it is given.
TrackRcnnBaseline = Literal["flow", "boxes"]
