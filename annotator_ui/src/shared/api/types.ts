import type { components } from "./schema";

export type Schemas = components["schemas"];
export type Operation = Schemas["NewEdit"]["operations"][number];
export type Account = Schemas["Account"];
export type Role = Schemas["Member"]["role"];
export type Job = Schemas["JobView"];
export type Project = Schemas["ProjectStatus"];
export type Track = Schemas["TrackView"];
export type TrackState = Track["state"];
export type Sequence = Schemas["SequenceView"];
export type QueueItem = Schemas["QueueItem"];
