import { Autocomplete, Button, CloseButton, FileButton, Group, Text, ThemeIcon } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { Check, type LucideIcon } from "lucide-react";
import { useDropzone } from "react-dropzone";
import { api, unwrapResponse } from "../../shared/api/client";
import { formatBytes, formatCount } from "../../shared/ui/format";
import styles from "./imports.module.css";
import { getRelativePath, getTotalBytes, type LocalSource } from "./upload";

interface SourcePickerProps {
  label: string;
  hint: string;
  icon: LucideIcon;
  value: LocalSource | null;
  onChange: (source: LocalSource | null) => void;
}

const useServerPaths = (directory: string) =>
  useQuery({
    queryKey: ["import paths", directory],
    queryFn: () => unwrapResponse(api.GET("/api/import-paths", { params: { query: { folder: directory } } })),
  }).data;

function describeFiles(files: readonly File[]): string {
  const topLevelNames = new Set(files.map((file) => getRelativePath(file).split("/")[0]));
  const parts = [
    topLevelNames.size === 1 && [...topLevelNames][0],
    files.length > 1 && formatCount(files.length, "file"),
  ];
  return [...parts, formatBytes(getTotalBytes(files))].filter(Boolean).join(" · ");
}

/** Selects local files, a local directory or, if the installation allows it, a path on the server. */
export function SourcePicker({ label, hint, icon: Icon, value, onChange }: SourcePickerProps) {
  const selectFiles = (files: File[]) => files.length > 0 && onChange(files);
  const dropzone = useDropzone({ onDropAccepted: selectFiles, noClick: true, noKeyboard: true });
  const roots = useServerPaths("") ?? [];
  const buttonProps = { variant: "default", size: "compact-sm" };
  const renderFileButton = (text: string, inputProps: object) => (
    <FileButton
      multiple
      onChange={selectFiles}
      inputProps={{
        "aria-label": `${label}: ${text.toLowerCase()}`,
        // Without this reset, selecting a corrected file of the same name would fire no change event.
        onClick: ({ currentTarget }) => (currentTarget.value = ""),
        ...inputProps,
      }}
    >
      {(props) => (
        <Button {...buttonProps} {...props}>
          {text}
        </Button>
      )}
    </FileButton>
  );
  return (
    <div
      {...dropzone.getRootProps({ className: styles.dropzone, role: "group" })}
      aria-label={label}
      data-over={dropzone.isDragActive}
    >
      <Group wrap="nowrap">
        <ThemeIcon size={40} variant="light" color={value ? "green" : undefined}>
          {value ? <Check size={20} /> : <Icon size={20} />}
        </ThemeIcon>
        <div style={{ minWidth: 0, flex: 1 }}>
          <Text size="sm" fw={600}>
            {label}
          </Text>
          {typeof value === "string" ? (
            <ServerPathInput label={label} roots={roots} value={value} onChange={onChange} />
          ) : (
            <Text size="xs" c={value ? undefined : "dimmed"} style={{ overflowWrap: "anywhere" }}>
              {value ? describeFiles(value) : hint}
            </Text>
          )}
        </div>
        <Group gap={6} wrap="nowrap" flex="none">
          {renderFileButton("Files", {})}
          {renderFileButton("Folder", { webkitdirectory: "" })}
          {roots.length > 0 && typeof value !== "string" && (
            <Button {...buttonProps} onClick={() => onChange(roots[0])}>
              On the server
            </Button>
          )}
          {value !== null && <CloseButton aria-label={`Remove: ${label}`} onClick={() => onChange(null)} />}
        </Group>
      </Group>
    </div>
  );
}

function ServerPathInput({
  label,
  roots,
  value,
  onChange,
}: {
  label: string;
  roots: string[];
  value: string;
  onChange: (path: string) => void;
}) {
  const directory = value.slice(0, value.lastIndexOf("/") + 1);
  const paths = useServerPaths(roots.some((root) => directory.startsWith(root)) ? directory : "");
  return (
    <Autocomplete
      autoFocus
      size="xs"
      mt={4}
      aria-label={`${label}: path on the server`}
      data={paths ?? []}
      value={value}
      onChange={onChange}
    />
  );
}
