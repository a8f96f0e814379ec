import { Button, Card, Group, NativeSelect, Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { Dices } from "lucide-react";
import { useState } from "react";
import { Link, useLocation, useRoute } from "wouter";
import { api, getProjectParams, unwrapResponse } from "../../shared/api/client";
import { refreshProject } from "../../shared/api/queries";
import type { Project, Schemas } from "../../shared/api/types";
import { getProjectPath } from "../../shared/routes";
import { DataTable } from "../../shared/ui/DataTable";
import { formatCount, formatDateTime, formatPercent } from "../../shared/ui/format";
import { FormDialog } from "../../shared/ui/FormDialog";
import { EmptyState, QueryPlaceholder } from "../../shared/ui/placeholders";
import { Section } from "../../shared/ui/Section";
import { AuditReview } from "./AuditReview";
import { formatInterval } from "./ConfidenceInterval";

// With no bad mask among n samples, the upper bound of the 95% interval is 1 - 0.025^(1/n).
const SAMPLE_SIZE_OPTIONS = [30, 100, 300, 1000].map((size) => ({
  value: String(size),
  label: `${size} masks: can show that under ${formatPercent(1 - 0.025 ** (1 / size))} are bad`,
}));

export function AuditTab({ project }: { project: Project }) {
  const [isAuditRoute, params] = useRoute("/projects/:id/audit/:audit");
  return isAuditRoute ? (
    <AuditReview key={params.audit} auditId={Number(params.audit)} />
  ) : (
    <AuditList project={project} />
  );
}

function AuditList({ project: { id } }: { project: Project }) {
  const [, navigate] = useLocation();
  const [isStartDialogOpen, setStartDialogOpen] = useState(false);
  const [auditToDiscard, setAuditToDiscard] = useState<Schemas["AuditView"] | null>(null);
  const auditsQuery = useQuery({
    queryKey: ["project", id, "audits"],
    queryFn: () => unwrapResponse(api.GET("/api/projects/{project_id}/audits", getProjectParams(id))),
  });
  const startAudit = async ({ size }: Record<string, string>) => {
    const audit = await unwrapResponse(
      api.POST("/api/projects/{project_id}/audits", {
        ...getProjectParams(id),
        body: { size: Number(size) },
      }),
    );
    navigate(getProjectPath(id, "audit", audit.id));
  };
  const discardAudit = async (audit_id: number) => {
    await unwrapResponse(api.DELETE("/api/audits/{audit_id}", { params: { path: { audit_id } } }));
    await refreshProject(id);
  };
  if (!auditsQuery.data) return <QueryPlaceholder query={auditsQuery} subject="the audits" />;
  const renderActions = (audit: Schemas["AuditView"]) => (
    <Group gap="xs" justify="flex-end" wrap="nowrap">
      {!audit.finished && (
        <Button size="xs" variant="subtle" color="gray" onClick={() => setAuditToDiscard(audit)}>
          Discard
        </Button>
      )}
      <Button component={Link} href={getProjectPath(id, "audit", audit.id)} size="xs" variant="default">
        {audit.judged < audit.size ? "Go on" : "Open"}
      </Button>
    </Group>
  );
  return (
    <Section
      title="Audits"
      description="Judge a random sample, to learn what share of all the project's masks is still bad."
      actions={
        <Button leftSection={<Dices size={16} />} onClick={() => setStartDialogOpen(true)}>
          Start an audit
        </Button>
      }
    >
      {auditsQuery.data.length === 0 ? (
        <EmptyState
          icon={Dices}
          title="No audits yet"
          text="Each mask takes one key. The estimate also shows on the dashboard."
        />
      ) : (
        <Card p={0}>
          <DataTable
            label="Audits"
            rows={auditsQuery.data}
            getRowKey={(audit) => audit.id}
            columns={[
              {
                title: "Drawn",
                getValue: (audit) => audit.id,
                renderCell: (audit) => formatDateTime(audit.created_at),
              },
              { title: "From masks", getValue: (audit) => audit.population, isNumeric: true },
              {
                title: "Judged",
                getValue: (audit) => audit.judged,
                renderCell: ({ judged: ratedCount, size }) => `${ratedCount} of ${size}`,
                isNumeric: true,
              },
              {
                title: "Bad",
                getValue: ({ estimate }) => estimate?.share ?? null,
                renderCell: ({ estimate }) => <b>{formatPercent(estimate?.share ?? null)}</b>,
                isNumeric: true,
              },
              {
                title: "Certainty",
                getValue: ({ estimate }) => estimate?.high ?? null,
                renderCell: ({ estimate }) => estimate && formatInterval(estimate),
              },
              { title: "", getValue: () => null, renderCell: renderActions, isNumeric: true },
            ]}
          />
        </Card>
      )}
      {auditToDiscard && (
        <FormDialog
          title="Discard this audit?"
          submitLabel="Discard"
          isDestructive
          onSubmit={() => discardAudit(auditToDiscard.id)}
          onClose={() => setAuditToDiscard(null)}
        >
          <Text size="sm">
            This deletes its sample and {formatCount(auditToDiscard.judged, "verdict")}. No mask is changed.
          </Text>
        </FormDialog>
      )}
      {isStartDialogOpen && (
        <FormDialog
          title="Start an audit"
          submitLabel="Draw the sample"
          onSubmit={startAudit}
          onClose={() => setStartDialogOpen(false)}
        >
          <NativeSelect
            name="size"
            label="Sample"
            description="A larger one gives a narrower interval"
            data={SAMPLE_SIZE_OPTIONS}
            defaultValue="100"
          />
        </FormDialog>
      )}
    </Section>
  );
}
