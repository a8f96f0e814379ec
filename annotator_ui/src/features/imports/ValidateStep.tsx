import { Card, Checkbox, NativeSelect } from "@mantine/core";
import { ClassMapping, type MappedClass } from "./ClassMapping";
import { ImportPreview, type ImportReport, NoteList } from "./ImportPreview";

export interface ImportSettings {
  classes: MappedClass[];
  proposals: boolean;
  onConflict: "refuse" | "replace" | "as_new_tracks";
}

interface ValidateStepProps {
  report: ImportReport;
  projectClasses: readonly string[];
  settings: ImportSettings;
  onChange: (changes: Partial<ImportSettings>) => void;
}

const IGNORE_CLASS = "ignore";
const stripFlagSuffix = (name: string) => name.replace(/ \(flag 0\)$/, "");

/**
 * Returns the initial settings. If no class in the files maps to a project class, the files' classes are
 * added.
 */
export function getDefaultSettings({ classes = [] }: ImportReport): ImportSettings {
  const hasMappedClass = classes.some(({ target }) => target && target !== IGNORE_CLASS);
  const shouldAddClass = (row: MappedClass) =>
    !hasMappedClass && row.name !== IGNORE_CLASS && stripFlagSuffix(row.name) === row.name;
  return {
    classes: classes.map((row) => (shouldAddClass(row) ? { ...row, target: row.name } : row)),
    proposals: false,
    onConflict: "refuse",
  };
}

export function getClassesToAdd(rows: readonly MappedClass[], projectClasses: readonly string[]): string[] {
  const knownNames = new Set([...projectClasses, IGNORE_CLASS, ""].map((name) => name.toLowerCase()));
  return rows
    .map(({ target }) => target)
    .filter((name) => !knownNames.has(name.toLowerCase()) && knownNames.add(name.toLowerCase()));
}

export function ValidateStep({ report, projectClasses, settings, onChange }: ValidateStepProps) {
  const getTargetOptions = (row: MappedClass) => [
    ...projectClasses.map((name) => ({ value: name, label: name })),
    ...getClassesToAdd([{ ...row, target: stripFlagSuffix(row.name) }], projectClasses).map((name) => ({
      value: name,
      label: `New class “${name}”`,
    })),
    { value: IGNORE_CLASS, label: "Ignore region" },
    { value: "", label: "Skip" },
  ];
  return (
    <>
      <ImportPreview report={report} />
      {settings.classes.length > 0 && (
        <>
          <Card py={4} px="xs">
            <ClassMapping
              rows={settings.classes}
              getTargetOptions={getTargetOptions}
              onChange={(classes) => onChange({ classes })}
            />
          </Card>
          <Checkbox
            label="The masks are a model's proposals: review them, and do not learn from them"
            checked={settings.proposals}
            onChange={({ target }) => onChange({ proposals: target.checked })}
          />
          {report.sequences?.some(({ id }) => id) && (
            <NativeSelect
              label="Where a track differs from the project's track of that number"
              data={[
                { value: "refuse", label: "Import nothing, and tell me where" },
                { value: "replace", label: "Replace the project's masks and boxes" },
                { value: "as_new_tracks", label: "Add it as a new track" },
              ]}
              value={settings.onConflict}
              onChange={({ target }) =>
                onChange({ onConflict: target.value as ImportSettings["onConflict"] })
              }
            />
          )}
        </>
      )}
      <NoteList title="Notes" notes={report.notes ?? []} />
    </>
  );
}
