import type { Cluster } from '../cluster/cluster.ts'
import type { Stub } from '../machine/stub/stub.ts'
import type { FormatOptions } from './formats/options.ts'

/** One way of handing a pass to a machine. It renders to the same bytes every time. */
export interface Format {
  contentType: string
  render(stub: Stub, options: FormatOptions, cluster: Cluster): string | Promise<string>
  /** What the admin should know before using it. */
  warnings?(stub: Stub, options: FormatOptions): string[]
}
