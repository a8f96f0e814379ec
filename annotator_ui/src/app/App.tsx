import { MantineProvider } from "@mantine/core";
import { Notifications } from "@mantine/notifications";
import { QueryClientProvider } from "@tanstack/react-query";
import { lazy, Suspense } from "react";
import { ErrorBoundary } from "react-error-boundary";
import { Route, Switch, useLocation } from "wouter";
import { EditorPage } from "../editor/views/EditorPage";
import { ProjectPage } from "../features/projects/ProjectPage";
import { ProjectsPage } from "../features/projects/ProjectsPage";
import { PageLayout } from "../layout/PageLayout";
import { JoinPage } from "../session/JoinPage";
import { useAccount } from "../session/session";
import { SignInGuard } from "../session/SignIn";
import { queryClient } from "../shared/api/queries";
import { ErrorState } from "../shared/ui/placeholders";
import { theme } from "./theme";

const ImportPage = lazy(async () => ({
  default: (await import("../features/imports/ImportPage")).ImportPage,
}));

export function App() {
  const [path] = useLocation();
  return (
    <MantineProvider theme={theme} forceColorScheme="dark">
      <QueryClientProvider client={queryClient}>
        <Notifications position="bottom-center" limit={3} />
        <ErrorBoundary
          resetKeys={[path]}
          fallbackRender={({ error }) => (
            <ErrorState
              title="This page has failed"
              reason={`${String(error)}. Your edits are kept.`}
              onRetry={() => location.reload()}
            />
          )}
        >
          <Switch>
            <Route path="/join" component={JoinPage} />
            <SignInGuard>
              <AppRoutes />
            </SignInGuard>
          </Switch>
        </ErrorBoundary>
      </QueryClientProvider>
    </MantineProvider>
  );
}

function AppRoutes() {
  const canImport = useAccount().leads_a_project;
  return (
    <Switch>
      <Route path="/" component={ProjectsPage} />
      {canImport && (
        <Route path="/import">
          <Suspense>
            <ImportPage />
          </Suspense>
        </Route>
      )}
      <Route<{ id: string; tab?: string }> path="/projects/:id/:tab?/*?">
        {({ id, tab }) => <ProjectPage key={id} id={Number(id)} tab={tab} />}
      </Route>
      <Route path="/sequences/:id">{({ id }) => <EditorPage key={id} id={Number(id)} />}</Route>
      <PageLayout title="Not found">
        <ErrorState title="There is no such page" reason="The address may be mistyped or out of date." />
      </PageLayout>
    </Switch>
  );
}
