"""Directory and file names that describe the content, and therefore do not identify a sequence."""

MEDIA_DIRECTORY_NAMES = {
    "images",
    "img",
    "img1",
    "imgs",
    "frames",
    "jpegimages",
    "image_02",
    "image_03",
    "video",
    "jpegimages_24fps",
}


LABEL_DIRECTORY_NAMES = {
    "annotations",
    "instances",
    "instances_txt",
    "label_02",
    "labels",
    "masks",
    "gt",
    "det",
    "mask",
    "annotations_6fps",
    "labels_with_ids",
    "panoptic_maps",
}


GENERIC_DIRECTORY_NAMES = MEDIA_DIRECTORY_NAMES | LABEL_DIRECTORY_NAMES | {"data", "480p", "1080p", "full-resolution"}
