import type { Schemas } from "../../shared/api/types";

export type ExportOptions = Required<Schemas["ExportOptions"]>;

export const EXPORT_FORMATS: Record<ExportOptions["format"], { name: string; description: string }> = {
  "kitti-mots": { name: "KITTI MOTS", description: "Masks as 16-bit PNGs and as text, with seqmaps." },
  mots20: { name: "MOTS20", description: "Masks as text, in MOTChallenge's folders." },
  coco: { name: "COCO", description: "Instance masks with videos and track ids." },
  "youtube-vis": { name: "YouTube-VIS", description: "One JSON annotation for each track." },
  davis: { name: "DAVIS", description: "Palette PNGs, for up to 253 objects in a sequence." },
  yolo: { name: "YOLO segmentation", description: "A polygon for each mask." },
  cvat: { name: "CVAT for video", description: "Polygon tracks that fill to the masks' exact pixels." },
  "cvat-mots": { name: "CVAT MOTS PNG", description: "16-bit PNGs with a list of labels." },
  mot: { name: "MOT boxes", description: "Box tracks and detections, without masks." },
  "kitti-tracking": { name: "KITTI tracking boxes", description: "Box tracks, without masks." },
  mp4: { name: "MP4 preview", description: "A video of each sequence with its masks drawn." },
};

/** The training tools for these formats treat an ignore region as background or as an object. */
export const FORMATS_WITHOUT_IGNORE_REGIONS: readonly ExportOptions["format"][] = [
  "coco",
  "youtube-vis",
  "davis",
  "yolo",
];

export const IGNORED_FRAME_POLICIES: Record<ExportOptions["ignored_frames"], string> = {
  drop: "Leave them out",
  paint: "Paint the regions grey",
  keep: "Keep them as they are, for evaluation only",
};

export const EXPORT_SCOPES: Record<ExportOptions["scope"], string> = {
  all: "Every mask",
  checked: "Manual and approved masks",
  approved: "Approved tracks",
};
