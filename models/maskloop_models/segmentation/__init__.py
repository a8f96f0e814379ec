"""Mask engines that predict a track's masks from boxes, clicks and manual masks."""
