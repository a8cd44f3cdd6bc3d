import { PROBLEMS, type ProblemCode } from '../../src/lib/problems.ts'
import { mayPass } from '../../src/machine/refusal.ts'
import { code, paragraphs, table } from './markdown.ts'

/** The usual cause and fix of each error, in Markdown. They are kept here so that the service does not carry them. */
export const ADVICE: Record<ProblemCode, [cause: string, fix: string]> = {
  invalid_request: [
    "A field, name or flag is wrong, or a machine's name does not fit the grant's pattern",
    'Correct what the detail names',
  ],
  invalid_pass: [
    "The pass is cut short, is another cluster's, or was ended by `grant rotate` or `keys rotate --retire-now`",
    '`kubejoin inspect` tells which. Render it again with `kubejoin user-data GRANT`',
  ],
  invalid_proof: [
    "The platform's proof is missing, expired, used already, or does not match the grant",
    'See [identity](identity.md)',
  ],
  unauthenticated: [
    "The admin token is missing, has expired or lacks the audience; or the kubeconfig's login has lapsed",
    '`kubectl -n kubejoin create token kubejoin-admin --audience kubejoin`, or log in again',
  ],
  forbidden: [
    'The caller lacks the right that the detail names',
    'Ask for [that right](operations.md#teams). If your kubeconfig lacks one, add `--server`',
  ],
  grant_revoked: [
    'The grant was revoked or deleted, which is for good',
    '`kubejoin grant create NEW --like OLD`, and use its user-data',
  ],
  grant_expired: ["The grant's time is up", '`kubejoin grant edit GRANT --ttl 30d`. The same user-data then works'],
  grant_paused: [
    'An admin paused the grant. `kubejoin grant show GRANT` says who and why',
    '`kubejoin grant resume GRANT`',
  ],
  grant_full: [
    'All places are taken. Or a single-use grant is spent, which is not retried',
    '`kubejoin node remove NAME` for machines that have gone, a higher `--max-nodes`, or [`--dead-nodes remove`](nodes.md#dead-nodes)',
  ],
  join_revoked: [
    "This machine's token was revoked, or its Node was removed",
    'Re-image it, or run `kubejoin-reset` on it and then the stub',
  ],
  node_evicted: [
    'The name is evicted. `kubejoin node evicted` says by whom and why',
    'Use another name, or `kubejoin node readmit NAME` if the old disk is wiped',
  ],
  machine_not_listed: [
    "No entry of the grant's [inventory](identity.md#inventory) fits the machine, or several do",
    'Run the `kubejoin machine add` command in the message, and then the user-data again',
  ],
  source_not_allowed: [
    "The machine's address is outside `allowedSources`, or the service sees only its proxy's",
    'Add the range, or name the [trusted proxies](configuration.md#the-clients-address)',
  ],
  cluster_frozen: ['An admin froze joins. The doctor says who and why', '`kubejoin thaw`'],
  not_found: ['No such grant, join, token, node, cluster or route', 'Check the name, and `--context` or `--cluster`'],
  method_not_allowed: [
    'The route exists, but not with that HTTP method',
    "Use a method from the answer's `Allow` header",
  ],
  request_timeout: ["The request's body did not arrive whole", 'Send it again'],
  already_exists: ['A grant has that name', 'Use `grant edit`, or another name'],
  conflict: [
    'The object changed meanwhile, or its state forbids this, as with a control-plane Node',
    'Do what the detail says',
  ],
  check_loosened: [
    'Saving the grant would remove or loosen a check that someone else added',
    'Put the check in your file, or add `--force`',
  ],
  control_plane_busy: [
    'Another machine is joining the control plane, an earlier join ended half way, or the control plane is not healthy',
    'Wait for the other machine, or do what the detail says',
  ],
  name_taken: [
    'A Node or another join has the name',
    'Re-imaged: `kubejoin node replace NAME`. Clones that share a host name: `--node-name-from suffixed`',
  ],
  grant_invalid: [
    'A grant applied with kubectl breaks a rule that the CRD cannot state, or is a saved grant that was made again',
    '`kubejoin grant show GRANT` names the field, or says how to get the passes back',
  ],
  pinning_unavailable: [
    'The grant has `requirePinned`, and the cluster cannot pin',
    "The doctor's `pinning` check names the binding at fault",
  ],
  unsupported_cluster: [
    'The cluster lacks something: admission policies before 1.30, RBAC, the bootstrap signer, or that node software',
    'Do what the detail says',
  ],
  too_large: ['A body, pass or file is over the limit that the detail states', 'Send less'],
  service_misconfigured: [
    "kubejoin is not installed, a setting is wrong, or the cluster refuses the service's token or rights",
    '`kubejoin doctor`; then `kubejoin install`, or `kubejoin kubeconfig` for a new token',
  ],
  too_many_requests: [
    'Too many requests from one address were refused',
    'Find what sends bad passes, and wait for `Retry-After`',
  ],
  internal_error: ['A bug in kubejoin', 'Report it with the log line of its `requestId`'],
  cluster_unavailable: [
    'The API server cannot be reached, is busy, or an object changed during the call',
    "Try again. If it lasts, check the control plane and the address in the service's kubeconfig",
  ],
  issuer_unavailable: [
    "The service cannot reach the provider that checks a platform's proof",
    'Check its [outbound access](identity.md#what-the-service-fetches)',
  ],
  overloaded: [
    "The service is handling too many requests, or many machines want a grant's last places",
    'Try again. If it happens often, run more instances',
  ],
}

export function errorsSection(): string {
  const rows = (Object.keys(PROBLEMS) as ProblemCode[]).map((name) => {
    const [status, title] = PROBLEMS[name]
    return [code(name), String(status), mayPass(name) ? 'yes' : 'no', ...(ADVICE[name] ?? [title, ''])]
  })
  return paragraphs(
    '## Error codes',
    "An error's `detail` gives its exact cause and fix, and its `requestId` finds it in the service's log. A machine retries the codes that are marked so for as long as its grant's `waitFor` allows, unless the error has `final`.",
    table(['code', 'status', 'retried', 'cause', 'fix'], rows),
  )
}
