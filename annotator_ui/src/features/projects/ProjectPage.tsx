import { Anchor, Badge, Group, Stack, Title } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import * as icons from "lucide-react";
import { type ComponentType, lazy, Suspense, useEffect } from "react";
import { Link, Redirect } from "wouter";
import { PageLayout } from "../../layout/PageLayout";
import { checkSession, hasRole, useAccount, useHasRole } from "../../session/session";
import { getProjectQuery } from "../../shared/api/queries";
import type { Project, Role } from "../../shared/api/types";
import { getProjectPath } from "../../shared/routes";
import { LoadingIndicator, QueryPlaceholder } from "../../shared/ui/placeholders";
import { useJobPolling } from "../jobs/useJobs";
import { WorkTab } from "../workflow/WorkTab";
import styles from "./projects.module.css";
import { SequencesTab } from "./SequencesTab";

interface ProjectTab {
  path: string;
  title: string;
  icon: icons.LucideIcon;
  role: Role;
  Content: ComponentType<{ project: Project }>;
}

// The leads' tabs and their charts are loaded lazily, so that annotators never download them.
const createLazyTab = (loadComponent: () => Promise<ProjectTab["Content"]>) =>
  lazy(async () => ({ default: await loadComponent() }));

// prettier-ignore
const TABS: readonly ProjectTab[] = [
  { path: "work", title: "My work", icon: icons.Inbox, role: "annotator", Content: WorkTab },
  { path: "sequences", title: "Sequences", icon: icons.Clapperboard, role: "annotator", Content: SequencesTab },
  { path: "dashboard", title: "Dashboard", icon: icons.ChartLine, role: "lead", Content: createLazyTab(async () => (await import("../dashboard/DashboardTab")).DashboardTab) },
  { path: "audit", title: "Audit", icon: icons.Dices, role: "reviewer", Content: createLazyTab(async () => (await import("../audits/AuditTab")).AuditTab) },
  { path: "people", title: "People", icon: icons.Users, role: "lead", Content: createLazyTab(async () => (await import("../members/MembersTab")).MembersTab) },
  { path: "models", title: "Models", icon: icons.BrainCircuit, role: "lead", Content: createLazyTab(async () => (await import("../models/ModelsTab")).ModelsTab) },
  { path: "exports", title: "Exports", icon: icons.Package, role: "lead", Content: createLazyTab(async () => (await import("../exports/ExportsTab")).ExportsTab) },
  { path: "scores", title: "Scores", icon: icons.Target, role: "lead", Content: createLazyTab(async () => (await import("../scoring/ScoresTab")).ScoresTab) },
  { path: "settings", title: "Settings", icon: icons.Settings, role: "lead", Content: createLazyTab(async () => (await import("./SettingsTab")).SettingsTab) },
];

export function ProjectPage({ id, tab }: { id: number; tab?: string }) {
  const projectQuery = useQuery({ ...getProjectQuery(id), refetchInterval: 15_000 });
  useJobPolling(id, useHasRole(id, "lead"));
  // Refresh the roles, because the project or the user's membership may be new.
  useEffect(() => void checkSession(), []);
  return (
    <PageLayout title={projectQuery.data?.name ?? "Project"}>
      {projectQuery.data ? (
        <ProjectTabs project={projectQuery.data} path={tab} />
      ) : (
        <QueryPlaceholder query={projectQuery} subject="the project" />
      )}
    </PageLayout>
  );
}

function ProjectTabs({ project, path }: { project: Project; path?: string }) {
  const { id, name, classes, archived } = project;
  const account = useAccount();
  const tabs = TABS.filter(({ role }) => hasRole(account, id, role));
  const activeTab = tabs.find(
    (tab) => tab.path === (path ?? (hasRole(account, id, "lead") ? "sequences" : "work")),
  );
  if (!activeTab) return <Redirect href={getProjectPath(id)} replace />;
  return (
    <Stack gap="lg">
      <Stack gap={4}>
        <Anchor component={Link} href="/" size="sm" c="dimmed" w="fit-content">
          Projects
        </Anchor>
        <Group gap="xs">
          <Title size="h2" mr="xs" className="truncate">
            {name}
          </Title>
          {archived && (
            <Badge color="yellow" variant="light" tt="none">
              Archived
            </Badge>
          )}
          {classes.map((objectClass) => (
            <Badge key={objectClass.id} variant="default" tt="none" fw={500}>
              {objectClass.name}
            </Badge>
          ))}
        </Group>
      </Stack>
      <nav className={styles.tabs} aria-label="Project">
        {tabs.map(({ path, title, icon: Icon }) => (
          <Link
            key={path}
            href={getProjectPath(id, path)}
            aria-current={path === activeTab.path ? "page" : undefined}
          >
            <Icon size={16} />
            {title}
          </Link>
        ))}
      </nav>
      <Suspense fallback={<LoadingIndicator subject={activeTab.title.toLowerCase()} />}>
        <activeTab.Content project={project} />
      </Suspense>
    </Stack>
  );
}
