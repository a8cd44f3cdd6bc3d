import ipaddr from 'ipaddr.js'
import type { Connection, Fetch, FetchResponse } from '../../kube/client.ts'
import { contextProblem, type ResolvedContext } from '../../kubeconfig/access.ts'
import { OutOfCalls } from '../../lib/call-limit.ts'
import { messageOf, Problem } from '../../lib/problems.ts'
import { textOf, type Variables } from '../shared/variables.ts'

const TRUSTED_WAYS =
  'Reach it through a Cloudflare Tunnel, as "kubejoin deploy cloudflare" does, or give it a publicly trusted certificate.'

/** What the names of a context's own variables and bindings end in. */
export const suffixOf = (context: string) => `_${context.toUpperCase().replace(/[^A-Z0-9]/g, '_')}`

/**
 * A connection from a Worker. Its Access token and VPC binding are the variables that end in the context's name; the
 * names without a suffix apply only to the default context, so that no cluster is sent another's secret.
 */
export function connect(resolved: ResolvedContext, variables: Variables, isDefault: boolean): Connection {
  const suffix = suffixOf(resolved.context)
  const nameOf = (name: string) => (isDefault && !(name + suffix in variables) ? name : name + suffix)
  const [idName, secretName, vpcName] = [
    nameOf('CF_ACCESS_CLIENT_ID'),
    nameOf('CF_ACCESS_CLIENT_SECRET'),
    nameOf('KUBEJOIN_VPC'),
  ]
  const vpc = variables[vpcName] as { fetch?: Fetch } | undefined
  const [id, secret] = [textOf(variables, idName), textOf(variables, secretName)]

  const refusal =
    unusable(resolved, Boolean(vpc)) ??
    (vpc && !vpc.fetch
      ? `${vpcName} is not a binding. Declare it under [[vpc_services]] in wrangler.toml.`
      : undefined) ??
    (Boolean(id) === Boolean(secret) ? undefined : `${idName} and ${secretName} go together. Set the missing one.`)
  if (refusal) throw contextProblem(resolved.context, refusal)

  const headers = {
    ...(resolved.authorization && { authorization: resolved.authorization }),
    ...(id && secret && { 'cf-access-client-id': id, 'cf-access-client-secret': secret }),
  }
  return {
    server: resolved.server,
    headers: () => headers,
    async fetch(url, init) {
      const response = await (vpc?.fetch ? vpc.fetch(url, init) : fetch(url, init)).catch((error) => {
        throw (!init.signal.aborted && thrownProblem(messageOf(error), resolved.context, Boolean(vpc))) || error
      })
      const problem = edgeProblem(response, resolved.context, `${idName} and ${secretName}`)
      if (!problem) return response
      await response.body?.cancel()
      throw problem
    },
  }
}

function unusable({ server, cert, proxyUrl, serverName }: ResolvedContext, throughVpc: boolean): string | undefined {
  if (cert) return 'a Worker cannot present client-certificate-data. Issue a token instead with: kubejoin kubeconfig'
  if (proxyUrl) return `a Worker cannot use proxy-url. Remove it. ${TRUSTED_WAYS}`
  if (serverName) return 'a Worker cannot use tls-server-name. Remove it, and put that name in server.'
  if (!throughVpc && ipaddr.isValid(new URL(server).hostname.replace(/^\[|\]$/g, '')))
    return 'server is an IP address, and a Worker can only call a DNS name. Give one with: kubejoin kubeconfig --api-server https://NAME'
  return undefined
}

/** Explains why Cloudflare made no call. It says so only in the error's text. */
function thrownProblem(message: string, context: string, throughVpc: boolean): Problem | undefined {
  if (/too many subrequests/i.test(message))
    return new OutOfCalls(
      'The Worker has made all the calls that its Cloudflare plan allows for one request. Try again; if it lasts, use the paid plan or lower KUBEJOIN_BATCH_SIZE.',
    )
  if (!throughVpc) return undefined
  if (/certificate/i.test(message))
    return contextProblem(
      context,
      `the VPC Service does not trust the API server's certificate (${message}). It needs the cluster's CA, and the certificate needs the name in server. To upload the CA again, run: kubejoin deploy cloudflare`,
    )
  return new Problem(
    'cluster_unavailable',
    `The VPC Service cannot reach the API server of "${context}" (${message}). Try again; if it lasts, check that cloudflared is running and may send to UDP port 7844.`,
  )
}

/** Explains an answer that came from Cloudflare and not from the API server. */
function edgeProblem({ status, headers }: FetchResponse, context: string, accessNames: string): Problem | undefined {
  const refuse = (detail: string) => contextProblem(context, detail)
  // An API server that is restarting drops handshakes too, so machines should retry.
  if (status === 525)
    return new Problem(
      'cluster_unavailable',
      `Cloudflare's TLS handshake with the API server of "${context}" failed (525). Check the port in server, if it lasts.`,
    )
  if (status === 526)
    return refuse(
      `the API server's certificate is not publicly trusted (526), and only a VPC Service can be given its CA. ${TRUSTED_WAYS}`,
    )
  // A tunnel that is restarting answers this too, so machines should retry.
  if (status === 530)
    return new Problem(
      'cluster_unavailable',
      `Cloudflare has no route to the API server of "${context}" (530). Check that cloudflared is running and that the name in server has a DNS record.`,
    )
  const isRedirect = status >= 300 && status < 400
  const fromAccess = isRedirect
    ? /\.cloudflareaccess\.com\/|\/cdn-cgi\/access\//.test(headers.get('location') ?? '')
    : (status === 401 || status === 403) &&
      (headers.get('cf-access-domain') || !headers.get('content-type')?.includes('json'))
  if (fromAccess)
    return refuse(
      `Cloudflare Access or a firewall rule turned the Worker away (${status}). Set ${accessNames} to a service token that a Service Auth policy allows.`,
    )
  return isRedirect
    ? refuse(`server redirects (${status}), and credentials never follow. Put the final address in server.`)
    : undefined
}
