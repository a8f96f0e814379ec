import { Button, Group, Textarea } from "@mantine/core";
import { MessageSquareText } from "lucide-react";
import { type CSSProperties, type ReactNode, useEffect, useRef } from "react";
import { canBeSentBack } from "../../../shared/annotations/trackStates";
import type { Point } from "../../../shared/masks/mask";
import { mapPointToScreen } from "../../../shared/rendering/viewport";
import { Form } from "../../../shared/ui/Form";
import type { EditorState } from "../../model/state/state";
import { useEditor, useEditorState, useTrack, useTrackName } from "../common/context";
import { useComments } from "../common/reviewHooks";
import styles from "./workflow.module.css";

/** Displays the current frame's unresolved comments at their positions, and the form for a new comment. */
export function CommentPins() {
  const unresolvedComments = useComments().filter(({ resolved }) => !resolved);
  const commentAnchor = useEditorState((state) => state.commentAnchor);
  const tracks = useEditorState((state) => state.tracks);
  // The selector returns undefined for frames without comments, so stepping through them causes no render.
  const frame = useEditorState(({ displayedFrame }) =>
    [commentAnchor, ...unresolvedComments].some((anchor) => anchor?.frame === displayedFrame?.frame)
      ? displayedFrame?.frame
      : undefined,
  );
  // Comment text is hidden while a drawing tool is active, because it would obscure the drawing.
  const isDrawingTool = useEditorState(({ tool }) => tool !== "select" && tool !== "comment");
  return (
    <div className={styles.pins} data-drawing={isDrawingTool}>
      {unresolvedComments
        .filter((comment) => comment.frame === frame && tracks.has(comment.track_id))
        .map(({ id, x, y, author, text }) => (
          <CommentPin key={id} position={{ x, y }}>
            <div className={styles.note} role="note">
              <small>{author}</small>
              {text}
            </div>
          </CommentPin>
        ))}
      {commentAnchor && (
        <CommentPin position={commentAnchor} isInOtherFrame={commentAnchor.frame !== frame}>
          <CommentForm {...commentAnchor} />
        </CommentPin>
      )}
    </div>
  );
}

function CommentPin({
  position,
  isInOtherFrame,
  children,
}: {
  position: Point;
  isInOtherFrame?: boolean;
  children: ReactNode;
}) {
  const { x, y } = mapPointToScreen(
    useEditorState(({ viewport }) => viewport),
    position,
  );
  return (
    <div style={{ "--x": `${x}px`, "--y": `${y}px` } as CSSProperties}>
      {!isInOtherFrame && <MessageSquareText className={styles.pin} role="img" aria-label="Comment pin" />}
      {children}
    </div>
  );
}

function CommentForm({ trackId, frame, x, y }: NonNullable<EditorState["commentAnchor"]>) {
  const editor = useEditor();
  const name = useTrackName(trackId);
  const track = useTrack(trackId);
  const textareaRef = useRef<HTMLTextAreaElement>(null);
  // A click that moves the pin blurs the field, and the next key presses would then run shortcuts.
  useEffect(() => textareaRef.current!.focus(), [x, y]);
  const canSendBack = editor.transitions.canReview && !!track && canBeSentBack(track);
  return (
    <div
      className={styles.commentForm}
      role="dialog"
      aria-label="New comment"
      onKeyDown={({ key }) => key === "Escape" && editor.handleEscape()}
    >
      <Form
        onSubmit={({ text, then: nextAction }) =>
          editor.comments.postComment(text, nextAction === "send back")
        }
        renderButtons={(isSubmitting) => (
          <Group gap={6} justify="flex-end" mt={-6}>
            <Button size="xs" variant="subtle" color="gray" onClick={() => editor.handleEscape()}>
              Cancel
            </Button>
            <Button
              size="xs"
              type="submit"
              variant={canSendBack ? "default" : "filled"}
              disabled={isSubmitting}
            >
              Comment
            </Button>
            {canSendBack && (
              <Button
                size="xs"
                type="submit"
                name="then"
                value="send back"
                color="orange.9"
                disabled={isSubmitting}
              >
                Send back
              </Button>
            )}
          </Group>
        )}
      >
        <Textarea
          name="text"
          size="xs"
          label={`Comment on ${name} in frame ${frame}`}
          placeholder="What is wrong here?"
          rows={3}
          maxLength={2000}
          required
          ref={textareaRef}
          onKeyDown={(event) => {
            if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
            event.preventDefault();
            event.currentTarget.form!.requestSubmit();
          }}
        />
      </Form>
    </div>
  );
}
