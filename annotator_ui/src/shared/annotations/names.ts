import type { Schemas } from "../api/types";

type ProjectClasses = Pick<Schemas["ProjectView"], "classes">;

export const formatClassName = ({ classes }: ProjectClasses, classId: number) =>
  classes.find(({ id }) => id === classId)?.name ?? "object";

export const formatTrackName = (project: ProjectClasses, track: { class_id: number; number: number }) =>
  `${formatClassName(project, track.class_id)} ${track.number}`;
