// Making a grant, and moving its expiry. The service checks every value, and its answer names the field.
import type { GrantView } from '../../../api/views.ts'
import { messageOf } from '../../../lib/problems.ts'
import { parseDuration, timestamp } from '../../../lib/time.ts'
import { CONTROL_PLANE_TTL, usualTtl, WORKER_TTL } from '../../../model/lifetime.ts'
import { useAction } from '../live.ts'
import { Dialog, Opener, Submit } from '../parts/dialog.tsx'
import { Field, Form, Tick } from '../parts/form.tsx'
import { Icon } from '../parts/icons.tsx'
import { Time } from '../parts/text.tsx'
import { useConsole } from '../session.ts'
import { UserData } from './user-data.tsx'

type Values = Record<string, string | undefined>

function expiryOf(spec: unknown, { ttl = usualTtl(spec) }: Values): string {
  const ms = parseDuration(ttl)
  if (ms > 0) return timestamp(Date.now() + ms)
  throw new Error(`"${ttl}" is not a duration. Give one such as 12h or 30d.`)
}

const wordsOf = (text?: string) => text?.split(/[\s,]+/).filter(Boolean)

function labelOf(text: string): [string, string] {
  const [, key, value = ''] = /^([^=]+)=(.*)$/.exec(text) ?? []
  if (key) return [key, value]
  throw new Error(`The label "${text}" has no value. Write it as KEY=VALUE, or as KEY= for an empty one.`)
}

function otherFields(json = '{}'): object {
  try {
    const fields = JSON.parse(json)
    if (fields?.constructor === Object) return fields
    throw new Error('it is not an object')
  } catch (error) {
    throw new Error(`The other fields must be one JSON object, such as {"tokenTtl": "30m"} (${messageOf(error)}).`)
  }
}

function specOf(values: Values): GrantView['spec'] {
  const labels = wordsOf(values.labels)?.map(labelOf)
  const others = otherFields(values.others)
  const fromForm = {
    expiresAt: expiryOf(others, values),
    description: values.description,
    maxNodes: values.maxNodes ? Number(values.maxNodes) : undefined,
    nodeNamePattern: values.nodeNamePattern,
    allowedSources: wordsOf(values.allowedSources),
    labels: labels && Object.fromEntries(labels),
    approval: values.manual ? ('manual' as const) : undefined,
    singleUse: values.singleUse ? true : undefined,
  }
  const twice = Object.entries(fromForm).find(([name, value]) => value !== undefined && name in others)
  if (twice) throw new Error(`The form sets ${twice[0]} already. Take it out of the other fields.`)
  return { ...fromForm, ...others }
}

const Lifetime = ({ label }: { label: string }) => (
  <Field label={label} hint={`Empty for ${WORKER_TTL}, or ${CONTROL_PLANE_TTL} for a control-plane grant.`}>
    <input name="ttl" autocomplete="off" />
  </Field>
)

function NewGrant() {
  const { api, may, show } = useConsole()
  const action = useAction(async (values: Values) => {
    const { name, warnings } = await api.createGrant({
      name: values.name ?? '',
      spec: specOf(values),
      source: 'the console',
    })
    show(may('renderUserData') && <UserData name={name} warnings={warnings} />)
  })
  return (
    <Dialog title="New grant">
      <Form onSubmit={action.run}>
        <div class="pair">
          <Field label="Name" hint="Lower-case letters, digits and dashes.">
            <input name="name" required autofocus autocomplete="off" autocapitalize="none" />
          </Field>
          <Lifetime label="Lasts for" />
          <Field label="Most nodes" hint="Empty for no limit.">
            <input name="maxNodes" type="number" min={1} />
          </Field>
          <Field label="Node names" hint="A pattern, such as gpu-*. Empty for any.">
            <input name="nodeNamePattern" autocapitalize="none" />
          </Field>
        </div>
        <Field label="Description">
          <input name="description" />
        </Field>
        <Field label="Labels" hint="KEY=VALUE, separated by spaces.">
          <input name="labels" autocapitalize="none" />
        </Field>
        <Field label="Allowed sources" hint="CIDR ranges, such as 192.0.2.0/24. Empty for any.">
          <input name="allowedSources" />
        </Field>
        <Tick name="manual">Each machine waits for approval</Tick>
        <Tick name="singleUse">The first machine spends the grant</Tick>
        <details>
          <summary>Taints, proofs and other fields</summary>
          <Field label="Other fields, as JSON" hint="kubectl explain joingrant.spec lists them.">
            <textarea name="others" rows={4} spellcheck={false} />
          </Field>
        </details>
        <Submit action={action}>Create grant</Submit>
      </Form>
    </Dialog>
  )
}

export const NewGrantButton = () => (
  <Opener needs={['createGrant']} look="primary" dialog={<NewGrant />}>
    <Icon name="add" />
    New grant
  </Opener>
)

function Extend({ name, spec }: GrantView) {
  const { api, show } = useConsole()
  const action = useAction(async (values: Values) => {
    const expiresAt = expiryOf(spec, values)
    if (Date.parse(expiresAt) < Date.parse(spec.expiresAt))
      throw new Error('That would end the grant sooner than now planned. Give a longer time.')
    await api.patchGrant({ name, spec: { expiresAt } })
    show()
  })
  return (
    <Dialog title={`Extend grant ${name}`}>
      <Form onSubmit={action.run}>
        <p>
          Its expiry is <Time at={spec.expiresAt} />. The user-data that you have given out works until the new time.
        </p>
        <Lifetime label="From now, lasts for" />
        <Submit action={action}>Extend</Submit>
      </Form>
    </Dialog>
  )
}

export const ExtendButton = (grant: GrantView) => (
  <Opener needs={['patchGrant']} about={grant.name} dialog={<Extend {...grant} />}>
    Extend
  </Opener>
)
