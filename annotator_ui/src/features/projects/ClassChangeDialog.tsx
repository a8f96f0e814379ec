import { Alert, List, Modal } from "@mantine/core";
import { isEqual } from "es-toolkit";
import { TriangleAlert } from "lucide-react";
import { type ReactNode, useState } from "react";
import { api, getProjectParams, unwrapResponse } from "../../shared/api/client";
import { refreshProject } from "../../shared/api/queries";
import type { Schemas } from "../../shared/api/types";
import { Form } from "../../shared/ui/Form";
import { DialogButtons } from "../../shared/ui/FormDialog";
import { formatCount } from "../../shared/ui/format";

type ClassChange = Schemas["ClassChange"];

interface ClassChangeDialogProps {
  projectId: number;
  title: string;
  /** The label of the submit button. */
  submitLabel: string;
  isDestructive?: boolean;
  parseFields: (fields: Record<string, string>) => ClassChange;
  applyChange: (change: ClassChange) => Promise<unknown>;
  onClose: () => void;
  children: ReactNode;
}

function formatIdChange({
  name,
  track_count,
  before: oldIds,
  after: newIds,
}: Schemas["ClassIdChange"]): string {
  const yoloText = `YOLO class ${oldIds.yolo_index} becomes ${newIds.yolo_index}`;
  const parts = [
    oldIds.number !== newIds.number &&
      `KITTI MOTS and COCO class ${oldIds.number} becomes ${newIds.number}, so ids ${oldIds.number}xxx become ${newIds.number}xxx`,
    oldIds.yolo_index !== newIds.yolo_index && yoloText,
  ];
  return `${name} (${formatCount(track_count, "track")}): ${parts.filter(Boolean).join(". ")}.`;
}

function listWarnings(preview: Schemas["ClassChangePreview"]): string[] {
  const { id_changes, renumbered_track_count, deleted_detection_count } = preview;
  const warnings = id_changes.map(formatIdChange);
  if (renumbered_track_count > 0)
    warnings.push(
      `${formatCount(renumbered_track_count, "track")} will get a new number, because the other class already uses the old one.`,
    );
  if (deleted_detection_count > 0)
    warnings.push(`${formatCount(deleted_detection_count, "imported detection")} will be deleted.`);
  return warnings;
}

/**
 * Renders a form that changes the classes. If exported ids would change, it lists them and requires a second
 * submission.
 */
export function ClassChangeDialog(props: ClassChangeDialogProps) {
  const { projectId, title, submitLabel, isDestructive, parseFields, applyChange, onClose, children } = props;
  const [displayedPreview, setDisplayedPreview] = useState<{
    change: ClassChange;
    warnings: string[];
  } | null>(null);
  const submitChange = async (fields: Record<string, string>) => {
    const change = parseFields(fields);
    const preview = await unwrapResponse(
      api.POST("/api/projects/{project_id}/classes/preview", {
        ...getProjectParams(projectId),
        body: change,
      }),
    );
    const currentPreview = { change, warnings: listWarnings(preview) };
    if (currentPreview.warnings.length > 0 && !isEqual(currentPreview, displayedPreview))
      return setDisplayedPreview(currentPreview);
    await applyChange(change);
    await refreshProject(projectId);
    onClose();
  };
  return (
    <Modal opened title={title} onClose={onClose} onChange={() => setDisplayedPreview(null)}>
      <Form
        onSubmit={submitChange}
        renderButtons={(isSubmitting) => (
          <DialogButtons
            submitLabel={displayedPreview ? `${submitLabel} anyway` : submitLabel}
            isDestructive={isDestructive || displayedPreview !== null}
            isSubmitting={isSubmitting}
            onClose={onClose}
          />
        )}
      >
        {children}
        {displayedPreview && (
          <Alert
            color="yellow"
            icon={<TriangleAlert size={18} />}
            title="New exports will not match earlier ones"
          >
            <List size="sm" spacing={4} style={{ overflowWrap: "anywhere" }}>
              {displayedPreview.warnings.map((warning) => (
                <List.Item key={warning}>{warning}</List.Item>
              ))}
            </List>
          </Alert>
        )}
      </Form>
    </Modal>
  );
}
