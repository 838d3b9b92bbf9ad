import type { VNode } from 'preact';
import { useContext, useEffect, useErrorBoundary, useLayoutEffect, useRef } from 'preact/hooks';
import type { IssueList, SessionView } from '../contracts/access-views.js';
import type { StatusView } from '../contracts/views.js';
import { messageOf } from '../text/errors.js';
import { token } from './client/api.js';
import { SLOW_GAP_MS, useData } from './client/data.js';
import { goLive, outage } from './client/live.js';
import { place, type Place } from './client/place.js';
import { Roles } from './client/session.js';
import { useSignal } from './client/signal.js';
import { Extensions } from './extension.js';
import { Conditions, Header, Outage } from './frame.js';
import { Empty, Loaded } from './parts/basics.js';
import { Outcome } from './parts/button.js';
import { Questions } from './parts/question.js';
import { IncidentPage } from './views/incident.js';
import { IncidentsPage } from './views/incidents.js';
import { OverviewPage } from './views/overview.js';
import { SignInPage } from './views/sign-in.js';
import { TargetPage } from './views/target.js';

function View({ where, status, needs }: { where: Place; status: StatusView; needs: IssueList }): VNode {
  const [failure] = useErrorBoundary() as [unknown, unknown];
  const extensions = useContext(Extensions);
  if (failure) return <Empty>This could not be shown ({messageOf(failure)}). Reloading may help.</Empty>;
  const [section, name, tab] = where.segments;
  if (section === undefined) return <OverviewPage status={status} needs={needs} />;
  if (section === 'incidents' && name === undefined) return <IncidentsPage query={where.query} />;
  if (section === 'incidents' && name) return <IncidentPage id={name} repair={tab === 'repair'} status={status} />;
  if (section === 'targets' && name) return <TargetPage name={name} status={status} />;
  const Page = extensions.find(({ page }) => page?.path === section)?.page?.View;
  if (!Page) return <Empty>There is nothing at this address.</Empty>;
  return (
    <>
      <Page status={status} query={where.query} />
      {extensions
        .flatMap(({ below }) => below?.[section] ?? [])
        .map((Below, index) => (
          <Below key={index} />
        ))}
    </>
  );
}

/** The pause has a banner of its own, and is no trouble. */
function withoutPause({ issues, total }: IssueList): IssueList {
  const rest = issues.filter(({ kind }) => kind !== 'pause');
  return { issues: rest, total: total - issues.length + rest.length };
}

function SignedIn(): VNode {
  const where = useSignal(place);
  const lost = useSignal(outage) !== null;
  const session = useData<SessionView>('/session', SLOW_GAP_MS).value;
  const status = useData<StatusView>('/status');
  const issues = useData<IssueList>('/issues');
  const main = useRef<HTMLElement>(null);
  const subject = where.segments.slice(0, 2).join('/');
  const waiting = issues.value ? withoutPause(issues.value).total : 0;

  useLayoutEffect(goLive, []);
  useLayoutEffect(() => {
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [subject, where.query.get('before')]);
  useEffect(() => {
    const flag = lost || status.error !== null ? '(offline) ' : waiting > 0 ? `(${waiting}) ` : '';
    document.title = `${flag}remedyd ${status.value?.name ?? ''}`;
  });

  return (
    <Roles.Provider value={session?.roles ?? []}>
      <Header section={where.segments[0] ?? ''} daemon={status.value?.name} actor={session?.actor} />
      <Outage />
      <main ref={main} tabIndex={-1} class={lost ? 'stale' : undefined}>
        <Loaded data={status}>
          {(now) => (
            <>
              <Conditions status={now} />
              <Loaded data={issues}>
                {(list) => <View key={subject} where={where} status={now} needs={withoutPause(list)} />}
              </Loaded>
            </>
          )}
        </Loaded>
      </main>
      <Questions />
      <Outcome />
    </Roles.Provider>
  );
}

export function App(): VNode {
  const bearer = useSignal(token);
  return bearer === null ? <SignInPage /> : <SignedIn key={bearer} />;
}
