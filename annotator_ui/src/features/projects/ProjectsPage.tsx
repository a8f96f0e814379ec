import { Button, Card, Group, SimpleGrid, Skeleton, Stack, Text, Title } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { partition } from "es-toolkit";
import { Clapperboard, Plus, Upload } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { PageLayout } from "../../layout/PageLayout";
import { useAccount } from "../../session/session";
import { getProjectQuery, projectsQuery } from "../../shared/api/queries";
import type { Schemas } from "../../shared/api/types";
import { getReviewedPercent, ReviewProgress, sumReviewCounts } from "../../shared/components/ReviewProgress";
import { getProjectPath } from "../../shared/routes";
import { formatCount } from "../../shared/ui/format";
import { EmptyState, QueryPlaceholder } from "../../shared/ui/placeholders";
import { Section } from "../../shared/ui/Section";
import { NewProjectDialog } from "./NewProjectDialog";
import { SequenceThumbnail } from "./SequenceThumbnail";

export function ProjectsPage() {
  const projectListQuery = useQuery(projectsQuery);
  const canCreateProject = useAccount().leads_a_project;
  const [isCreateDialogOpen, setCreateDialogOpen] = useState(false);
  const [archivedProjects, activeProjects] = partition(
    projectListQuery.data ?? [],
    (project) => project.archived,
  );
  const buttons = canCreateProject && (
    <>
      <Button component={Link} href="/import" variant="default" leftSection={<Upload size={16} />}>
        Import footage
      </Button>
      <Button leftSection={<Plus size={16} />} onClick={() => setCreateDialogOpen(true)}>
        New project
      </Button>
    </>
  );
  return (
    <PageLayout title="Projects">
      {!projectListQuery.data ? (
        <QueryPlaceholder query={projectListQuery} subject="the projects" />
      ) : projectListQuery.data.length === 0 ? (
        <EmptyState
          icon={Clapperboard}
          title="No projects yet"
          text={
            canCreateProject
              ? "Import a video or a folder of frames, with box tracks if you have them. Every box gets a mask, and you fix only the worst."
              : "Ask a lead for an invitation link."
          }
        >
          {buttons}
        </EmptyState>
      ) : (
        <Stack gap="lg">
          <Group gap="xs">
            <Title size="h2" mr="auto">
              Projects
            </Title>
            {buttons}
          </Group>
          <ProjectGrid projects={activeProjects} />
          {archivedProjects.length > 0 && (
            <Section title="Archived" description="A project's settings restore it.">
              <ProjectGrid projects={archivedProjects} />
            </Section>
          )}
        </Stack>
      )}
      {isCreateDialogOpen && <NewProjectDialog onClose={() => setCreateDialogOpen(false)} />}
    </PageLayout>
  );
}

const ProjectGrid = ({ projects }: { projects: Schemas["ProjectView"][] }) => (
  <SimpleGrid cols={{ base: 1, sm: 2, md: 3 }}>
    {projects.map((project) => (
      <ProjectCard key={project.id} project={project} />
    ))}
  </SimpleGrid>
);

function ProjectCard({ project }: { project: Schemas["ProjectView"] }) {
  const sequences = useQuery(getProjectQuery(project.id)).data?.sequences;
  const totalCounts = sequences && sumReviewCounts(sequences);
  return (
    <Card component={Link} href={getProjectPath(project.id)}>
      <Card.Section>
        <SequenceThumbnail sequenceId={sequences?.at(0)?.id} height={150} />
      </Card.Section>
      <Text fw={600} mt="sm" truncate>
        {project.name}
      </Text>
      {totalCounts ? (
        <>
          <Text size="xs" c="dimmed" mb="sm">
            {formatCount(sequences.length, "sequence")} · {getReviewedPercent(totalCounts)}% reviewed
          </Text>
          <ReviewProgress counts={totalCounts} />
        </>
      ) : (
        <Skeleton h={54} mt={4} />
      )}
    </Card>
  );
}
