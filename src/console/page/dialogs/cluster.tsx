// What can be done to the whole cluster.
import { useState } from 'preact/hooks'
import { rotateFully } from '../../../api/client.ts'
import { describeInspection, findingOf } from '../../../api/wording/inspection.ts'
import { describeFreeze, describeKeyRotation, describeThaw } from '../../../api/wording/revocations.ts'
import { describeSweep, sweepFully, unfinishedSweep, warningsOfSweep } from '../../../api/wording/sweep.ts'
import { Action, previewed } from '../parts/action.tsx'
import { FileChoice, Text, Tick, type Values } from '../parts/form.tsx'
import { useConsole } from '../session.ts'
import { fully } from './grants.tsx'

export function Freeze() {
  const { api } = useConsole()
  const steps = previewed(async ({ reason }, dryRun) => {
    const freeze = await fully(() => api.freeze({ reason, dryRun }), dryRun)
    return { ...freeze, report: describeFreeze(freeze) }
  })
  return <Action title="Freeze all joins" verb="Freeze" danger {...steps} />
}

export function Thaw() {
  const { api } = useConsole()
  const act = async ({ reason }: Values) => ({ report: describeThaw(await api.thaw({ reason })) })
  return (
    <Action title="Thaw joins" verb="Thaw" asksReason act={act}>
      <p>The user-data of every active grant will work again. If any has leaked, revoke its grant first.</p>
    </Action>
  )
}

export function RotateKeys() {
  const { api } = useConsole()
  const steps = previewed(async ({ retire, reason }, dryRun) => {
    const rotate = () => api.rotateKeys({ retireNow: Boolean(retire), reason, dryRun })
    const rotation = dryRun
      ? await rotate()
      : await rotateFully(rotate).then(({ first, total }) => ({ ...total, retired: first.retired }))
    return { report: describeKeyRotation(rotation), complete: rotation.revocation?.complete }
  })
  return (
    <Action title="Rotate the signing key" verb="Rotate" danger {...steps}>
      <Tick name="retire">End every earlier key now, and so all existing user-data</Tick>
    </Action>
  )
}

export function Sweep() {
  const { api } = useConsole()
  async function act() {
    const swept = await sweepFully(api)
    const { complete } = swept
    return {
      complete,
      report: [!complete && unfinishedSweep(swept), ...describeSweep(swept)],
      warnings: warningsOfSweep(swept),
    }
  }
  return (
    <Action title="Sweep now" verb="Sweep" act={act}>
      <p>It does what the timer does: it ends abandoned joins, and removes dead Nodes where a grant asks for that.</p>
    </Action>
  )
}

export function TestWebhook() {
  const { api } = useConsole()
  async function act() {
    const { delivered, detail } = await api.testWebhook()
    return { complete: delivered, report: [detail] }
  }
  return (
    <Action title="Test the webhook" verb="Send" act={act}>
      <p>The webhook gets one test message.</p>
    </Action>
  )
}

export function Inspect() {
  const { api } = useConsole()
  const [file, setFile] = useState('')
  async function act({ text }: Values) {
    if (Boolean(file) === Boolean(text)) throw new Error('Either paste the text or choose a file.')
    const inspection = await api.inspect({ content: text ?? file })
    const found = describeInspection(inspection).flat()
    return {
      finding: findingOf(inspection),
      report: found.length > 0 ? found : ['There is no pass and no bootstrap token in it.'],
    }
  }
  return (
    <Action title="Inspect leaked user-data" verb="Inspect" act={act}>
      <p>It is sent to the service, which neither stores nor spends it.</p>
      <Text name="text" rows={6} label="The leaked text" hint="Also in base64." />
      <FileChoice label="Or its file" mostKiB={180} onChoose={(_, content) => setFile(content)} />
    </Action>
  )
}
