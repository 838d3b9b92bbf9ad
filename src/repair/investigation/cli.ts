import { print, table } from '../../cli/output.js';
import type { CommonOptions } from '../../cli/registry.js';
import { call, incidentPath, poll } from '../../cli/remote.js';
import { renderInvestigation } from '../../cli/render-investigation.js';
import type { Investigation, ModelCheckList } from '../../contracts/investigation-views.js';
import type { IncidentDetail } from '../../contracts/views.js';
import { UserError } from '../../text/errors.js';

export async function investigate(id: string, options: CommonOptions & { wait: boolean }): Promise<void> {
  const path = incidentPath(id);
  let view = await call<Investigation>(options, 'POST', `${path}/investigate`);
  while (options.wait && view.endedAt === null) {
    const { investigation } = await poll<IncidentDetail>(options, path);
    if (!investigation || (investigation.state === 'queued' && investigation.actor === null))
      throw new UserError('the investigation was called off by a reload or a restart of the daemon; ask again');
    view = investigation;
  }
  print(options, view, () => renderInvestigation(view, { cited: true }));
  if (view.state === 'failed') process.exitCode = 1;
}

export async function models(options: CommonOptions): Promise<void> {
  const list = await call<ModelCheckList>(options, 'POST', '/models/check');
  const rows = list.models.map(({ name, provider, ok, detail }) => [name, provider, ok ? 'ok' : 'FAILED', detail]);
  print(options, list, () =>
    rows.length > 0
      ? table([['MODEL', 'PROVIDER', 'CHECK', 'DETAIL'], ...rows])
      : ['No model is configured; investigations use the built-in rules alone.'],
  );
  if (list.models.some(({ ok }) => !ok)) process.exitCode = 1;
}
