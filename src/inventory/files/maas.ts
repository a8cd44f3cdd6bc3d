// Reads what `maas PROFILE machines read` prints.
import * as z from 'zod'
import { parseJson } from '../../lib/text.ts'
import { isPlaceholderSerial, isPlaceholderUuid } from '../../model/machine.ts'
import type { Row, Sheet } from './columns.ts'

const MaasMachine = z.object({
  system_id: z.string(),
  hostname: z.string(),
  hardware_uuid: z.string().nullish(),
  hardware_info: z.object({ system_serial: z.string().nullish() }).nullish(),
  interface_set: z.array(z.object({ type: z.string(), mac_address: z.string().nullish() })).nullish(),
})

/** Undefined unless the text is MAAS's. On a terminal, its command prints two lines before the JSON. */
export function readMaas(text: string): Sheet | undefined {
  if (!text.includes('"system_id"')) return undefined
  const json = parseJson(text.replace(/^\s*Success\.\s+Machine-readable output follows:/, ''))
  const found = z.array(MaasMachine).min(1).safeParse([json].flat()).data
  if (!found) return undefined
  const warnings: string[] = []
  const rows = found.map(({ system_id, hostname, hardware_uuid, hardware_info, interface_set }): Row => {
    // MAAS itself says "Unknown" until it has commissioned a machine, and for most virtual ones.
    const real = (value: string | null | undefined, isPlaceholder: (text: string) => boolean) => {
      if (!value || value === 'Unknown') return undefined
      if (!isPlaceholder(value)) return value
      warnings.push(`"${value}" of ${hostname} is a placeholder that many machines share, and was left out.`)
      return undefined
    }
    return {
      source: `machine ${hostname} (${system_id})`.slice(0, 128),
      cells: Object.entries({
        nodeName: hostname,
        serial: real(hardware_info?.system_serial, isPlaceholderSerial),
        uuid: real(hardware_uuid, isPlaceholderUuid),
        // Bonds, bridges and VLANs only borrow an address.
        macs: interface_set?.flatMap(({ type, mac_address }) => (type === 'physical' && mac_address) || []),
      }),
    }
  })
  return { rows, faults: [], warnings }
}
