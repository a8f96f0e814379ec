import { ActionIcon, Anchor, Tooltip } from "@mantine/core";
import { Check, RotateCcw } from "lucide-react";
import { useState } from "react";
import { api, unwrapResponse } from "../../../shared/api/client";
import { getCommentsQuery } from "../../../shared/api/queries";
import type { Schemas } from "../../../shared/api/types";
import { useApiMutation } from "../../../shared/api/useApiMutation";
import { formatCount, formatDateTime } from "../../../shared/ui/format";
import { useEditor } from "../common/context";
import { useComments } from "../common/reviewHooks";
import styles from "./workflow.module.css";

type TrackComment = Schemas["CommentView"];

/** Lists the comments on `trackId`. A click on a comment navigates to its frame. */
export function CommentList({ trackId }: { trackId: number }) {
  const comments = useComments().filter(({ track_id }) => track_id === trackId);
  const [isShowingResolved, setShowingResolved] = useState(false);
  const resolvedCount = comments.filter((comment) => comment.resolved).length;
  if (comments.length === 0) return null;
  return (
    <div className={styles.comments} role="list" aria-label="Comments">
      {comments.map(
        (comment) =>
          (isShowingResolved || !comment.resolved) && <CommentRow key={comment.id} comment={comment} />,
      )}
      {resolvedCount > 0 && (
        <Anchor
          component="button"
          size="xs"
          c="dimmed"
          ta="left"
          onClick={() => setShowingResolved(!isShowingResolved)}
        >
          {isShowingResolved ? "Hide" : "Show"} {formatCount(resolvedCount, "resolved comment")}
        </Anchor>
      )}
    </div>
  );
}

function CommentRow({
  comment: { id, frame, author, text, resolved, created_at },
}: {
  comment: TrackComment;
}) {
  const editor = useEditor();
  const toggleMutation = useApiMutation(getCommentsQuery(editor.sequence.id).queryKey, () =>
    unwrapResponse(
      api.PATCH("/api/comments/{comment_id}", {
        params: { path: { comment_id: id } },
        body: { resolved: !resolved },
      }),
    ),
  );
  const actionLabel = resolved ? "Open again" : "Resolve";
  const goToComment = () => {
    editor.player.goToFrame(frame);
    editor.camera.fitObject();
  };
  return (
    <div role="listitem" className={styles.comment} data-resolved={resolved}>
      <button onClick={goToComment} title={formatDateTime(created_at)}>
        <small>
          Frame {frame} · {author}
        </small>
        {text}
      </button>
      <Tooltip label={actionLabel}>
        <ActionIcon
          variant="subtle"
          color="gray"
          size={24}
          m={4}
          aria-label={actionLabel}
          onClick={() => toggleMutation.mutate()}
        >
          {resolved ? <RotateCcw size={14} /> : <Check size={15} />}
        </ActionIcon>
      </Tooltip>
    </div>
  );
}
