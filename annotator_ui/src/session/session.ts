import { create } from "zustand";
import { api, unwrapResponse } from "../shared/api/client";
import { queryClient } from "../shared/api/queries";
import type { Account, Role } from "../shared/api/types";

interface SessionState {
  /**
   * The tab's account, which is fixed until the page reloads. It is undefined before the first status
   * response.
   */
  account?: Account | null;
  /**
   * If true, the browser is no longer signed in as `account`. The page keeps its state behind a sign-in
   * dialog.
   */
  isLocked: boolean;
  hasOwner: boolean;
  error: Error | null;
}

export const useSession = create<SessionState>(() => ({ isLocked: false, hasOwner: true, error: null }));

export const getCurrentAccount = () => useSession.getState().account!;
export const useAccount = () => useSession(({ account }) => account!);

export const tabUserId = new Promise<number>((resolve) => {
  useSession.subscribe(({ account }) => account && resolve(account.id));
});

const ROLE_ORDER: readonly (Role | undefined)[] = ["annotator", "reviewer", "lead"];

export const hasRole = ({ is_owner, roles }: Account, projectId: number, role: Role) =>
  is_owner || ROLE_ORDER.indexOf(roles[projectId]) >= ROLE_ORDER.indexOf(role);

export const useHasRole = (projectId: number, role: Role) => hasRole(useAccount(), projectId, role);

let latestCheckId = 0;

/** Fetches the signed-in account and its roles, and updates the session store. */
export async function checkSession(): Promise<void> {
  const checkId = ++latestCheckId;
  try {
    const { account, has_owner } = await unwrapResponse(api.GET("/api/auth/status"));
    if (checkId !== latestCheckId) return;
    const previousSession = useSession.getState();
    const isLocked = !!previousSession.account && previousSession.account.id !== account?.id;
    useSession.setState({ isLocked, hasOwner: has_owner, error: null, ...(!isLocked && { account }) });
    if (previousSession.isLocked && !isLocked) void queryClient.invalidateQueries();
  } catch (error) {
    useSession.setState({ error: error as Error });
  }
}

let sessionChannel: BroadcastChannel | undefined;

export function watchSession(): void {
  sessionChannel = new BroadcastChannel("maskloop-session");
  sessionChannel.onmessage = checkSession;
  window.addEventListener("focus", () => void checkSession());
  window.addEventListener("pageshow", ({ persisted }) => persisted && void checkSession());
  api.use({
    onResponse({ response }) {
      if (response.status === 401 || response.status === 403) void checkSession();
    },
  });
  void checkSession();
}

export async function signIn(name: string, password: string): Promise<void> {
  await unwrapResponse(api.POST("/api/auth/sign-in", { body: { name, password } }));
  sessionChannel?.postMessage(null);
  await checkSession();
}

/**
 * Notifies other tabs and loads `path` as a new page, so that no data of the previous user stays in memory.
 */
export function reloadAtPath(path: string): void {
  sessionChannel?.postMessage(null);
  location.replace(path);
}

export async function signOut(): Promise<void> {
  await unwrapResponse(api.POST("/api/auth/sign-out"));
  reloadAtPath("/");
}
