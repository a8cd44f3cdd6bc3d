// A program that uses the installed package. The tests compile it against the package's types, and run it.
import { type App, createApp, type LogEntry, loadClusters, Problem } from 'kubejoin'

const entries: LogEntry[] = []
const clusters = await loadClusters({ identity: 'service' })
const app: App = createApp({ clusters, log: (entry) => void entries.push(entry) })

const response: Response = await app.fetch(new Request('https://join.example.com/readyz'), { source: '192.0.2.21' })
await app.fetch(new Request('https://join.example.com/v1/join'))
console.log(JSON.stringify({ ready: response.status, code: entries[0]?.code, problem: typeof Problem }))

export function mistakes() {
  // @ts-expect-error: clusters are required
  createApp({})
  // @ts-expect-error: a cluster's name is a string
  clusters[0].name satisfies number
  // @ts-expect-error: there is no such code
  return new Problem('no_such_code', 'detail')
}
