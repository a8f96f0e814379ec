import type { Track } from "../api/types";

export const isSubmitted = ({ state }: Track) => state === "in_review" || state === "approved";

export const canBeSentBack = ({ state }: Track) => state !== "to_do" && state !== "sent_back";
