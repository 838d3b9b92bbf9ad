import type { Field } from './field.js';

const words = (text: string): ReadonlySet<string> => new Set(text.trim().split(/\s+/));

/** These change what is declared, or are Compose's own work on a container, which a redeploy could not repeat. */
const REFUSED = words('extends label_file provider models post_start pre_start pre_stop use_api_socket');

/** Each is read, or is kept from the live container, or is of no concern to a container that exists. */
const KNOWN = words(`
  annotations attach blkio_config build cap_add cap_drop cgroup cgroup_parent command configs container_name cpu_count
  cpu_percent cpu_period cpu_quota cpu_rt_period cpu_rt_runtime cpu_shares cpus cpuset credential_spec depends_on deploy
  develop device_cgroup_rules devices dns dns_opt dns_search domainname entrypoint env_file environment expose
  external_links extra_hosts gpus group_add healthcheck hostname image init ipc isolation labels links logging
  mac_address mem_limit mem_reservation mem_swappiness memswap_limit network_mode networks oom_kill_disable
  oom_score_adj pid pids_limit platform ports privileged profiles pull_policy pull_refresh_after read_only restart
  runtime scale secrets security_opt shm_size stdin_open stop_grace_period stop_signal storage_opt sysctls tmpfs tty
  ulimits user userns_mode uts volume_driver volumes volumes_from working_dir
`);

/** Refuses a service that could only be read in part. `roots` are the whole files, and `layers` the service in them. */
export function refuseUnsupported(roots: readonly Field[], layers: readonly Field[]): void {
  const include = roots.map((root) => root.at('include')).find((field) => field.isSet);
  if (include) throw include.problem('is not supported; list the files in the target instead');
  for (const layer of layers) {
    for (const key of layer.keys()) {
      if (REFUSED.has(key)) throw layer.at(key).problem('is not supported');
      if (!KNOWN.has(key) && !key.startsWith('x-')) throw layer.at(key).problem('is not a key that remedyd knows');
    }
    // One from a file is a mount, and is kept. Any other is copied into the container by Compose.
    for (const kind of ['secrets', 'configs']) {
      for (const item of layer.at(kind).items()) {
        const name = (item.isMapping ? item.at('source') : item).text();
        if (!roots.some((root) => root.at(kind, name, 'file').isSet)) {
          throw item.problem(`only ${kind} that come from a file are supported`);
        }
      }
    }
  }
}
