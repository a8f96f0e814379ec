"""TrackR-CNN (Voigtlaender et al., 2019): Mask R-CNN with a temporal block and an association head."""
