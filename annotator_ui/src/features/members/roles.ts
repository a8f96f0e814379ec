import type { Role } from "../../shared/api/types";

export const ROLES: Record<Role, { title: string; description: string }> = {
  annotator: { title: "Annotator", description: "Fixes and accepts masks, and hands tracks in for review" },
  reviewer: { title: "Reviewer", description: "Also approves tracks or sends them back, and audits" },
  lead: { title: "Lead", description: "Also manages people, data, models and exports" },
};
