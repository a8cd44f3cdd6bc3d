// The stub, for provisioners that fetch user-data from a URL: cloud-init's includes, NoCloud and Nova's vendordata.
import * as z from 'zod'
import { seedStub, uncheckedStub } from '../../grants/seed.ts'
import { vendordataOf } from '../../grants/vendordata.ts'
import { requireConfinement } from '../../install/in-force.ts'
import { uuidField } from '../../lib/fields.ts'
import { isProblem, isRefusal, messageOf } from '../../lib/problems.ts'
import { keystoneId, screenKeystoneToken } from '../../proofs/keystone.ts'
import { text } from '../answers.ts'
import { LARGE_BODY_LIMIT, parseInput } from '../input.ts'
import { openRoute, passRoute, type Route } from '../route.ts'
import { Named } from '../schemas.ts'

const tag = 'Machines'
const ALWAYS =
  'It mints and spends nothing, and answers any correctly signed pass, even a revoked one. The grant is checked when the stub runs. While the cluster cannot be read, so is the signature.'

// Nova sends more, such as the tenant's own user-data, which is dropped unread.
const NovaRequest = z.object({
  'project-id': keystoneId,
  'instance-id': uuidField,
  metadata: z.record(z.string(), z.unknown()).nullish(),
})

const SeedFile = z.object({
  machine: uuidField.describe("The machine's DMI system UUID, which alone decides its instance id."),
  file: z.enum(['meta-data', 'user-data', 'vendor-data', 'network-config']),
})

const script = (stub: string) => text(stub, 'text/x-shellscript')

async function seedFile({ machine, file }: z.infer<typeof SeedFile>, stub: () => string | Promise<string>) {
  if (file === 'user-data') return script(await stub())
  return text(file === 'meta-data' ? `instance-id: "${machine.toLowerCase()}"\n` : '')
}

/**
 * cloud-init retries a 503 for ever, and after any other failure takes a joined node for a new machine. So a fault of
 * the service or the cluster is not passed on. The answer is then made from the request alone, and tells nothing new.
 */
const despiteFaults = <R extends Route>(
  answer: (stub: string, params: Record<string, string>) => Response | Promise<Response>,
  route: R,
): R => ({
  ...route,
  run: (exchange, http) =>
    route.run(exchange, http).catch((error) => {
      if (isRefusal(error) || !isProblem(error)) throw error
      exchange.note({ detail: `The pass was not checked. ${messageOf(error)}` })
      const params: Record<string, string> = http.req.param()
      return answer(uncheckedStub(params.pass ?? '', http.req.url), params)
    }),
})

export const seedRoutes = [
  despiteFaults(
    script,
    passRoute(
      {
        id: 'getInclude',
        method: 'get',
        path: '/v1/join/{pass}/include',
        tag,
        summary: "Get the stub, for cloud-init's #include-once",
        description: ALWAYS,
        onlyEchoes: true,
        answers: { 200: { description: 'The stub.', text: ['text/x-shellscript'] } },
      },
      async (ctx, { pass, passText, request }) => script(await seedStub(ctx, pass, passText, request.url)),
    ),
  ),

  despiteFaults(
    (stub, params) => seedFile(parseInput(SeedFile, params, 'path'), () => stub),
    passRoute(
      {
        id: 'getNoCloudFile',
        method: 'get',
        path: '/v1/nocloud/{pass}/{machine}/{file}',
        tag,
        summary: "Get a file of a seed for cloud-init's NoCloud source",
        description: `Nodes fetch all four at every boot. ${ALWAYS}`,
        onlyEchoes: true,
        params: SeedFile,
        answers: {
          200: {
            description: 'The file. `vendor-data` and `network-config` are empty, as a 404 would be retried.',
            text: ['text/plain', 'text/x-shellscript'],
          },
        },
      },
      (ctx, { pass, passText, params, request }) => seedFile(params, () => seedStub(ctx, pass, passText, request.url)),
    ),
  ),

  openRoute(
    {
      id: 'getVendordata',
      method: 'post',
      path: '/v1/clusters/{cluster}/grants/{name}/vendordata',
      tag,
      caller: 'platform',
      summary: "Get one OpenStack instance's stub, as Nova's dynamic vendordata",
      description:
        'The target must be named `cloud-init`. It mints nothing, and gives the same answer each time, with a pass that joins one machine.',
      params: Named,
      body: {
        schema: NovaRequest,
        example: {
          'project-id': '6f70656e737461636b20342065766572',
          'instance-id': '0f8fad5b-d9cb-469f-a165-70867728950e',
        },
        limit: LARGE_BODY_LIMIT,
      },
      answers: {
        200: {
          description:
            "A JSON string: a MIME message with the stub as a script. It is empty for an instance that lacks the grant's metadata.",
          schema: z.string(),
          example: 'Content-Type: multipart/mixed; ...',
        },
      },
      problems: [
        'invalid_proof',
        'forbidden',
        'not_found',
        'grant_revoked',
        'grant_expired',
        'grant_invalid',
        'issuer_unavailable',
      ],
    },
    async (exchange, { request, params: { name }, body }, { cluster = 'default' }) => {
      exchange.note({ grant: name })
      const token = screenKeystoneToken(request.headers.get('x-auth-token'))
      const ctx = exchange.contextFor(await exchange.cluster(cluster), 'vendordata')
      await requireConfinement(ctx.cluster)
      const instance = { id: body['instance-id'], project: body['project-id'], metadata: body.metadata ?? {} }
      return vendordataOf(ctx, name, token, instance)
    },
  ),
]
