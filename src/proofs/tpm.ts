// A machine proves that it holds an endorsement key by opening a challenge that was wrapped for that key. Any software
// can make up a key, so the key counts only if a CA certifies it, the inventory lists it, or an admin accepts it.
import { timingSafeEqual } from 'node:crypto'
import * as z from 'zod'
import { flag } from '../lib/grant-field.ts'
import { invalidProof, NEVER_A_COPY, type Presented, type ProofContext, type ProofKind } from './kind.ts'
import { certificateAuthorities } from './rules.ts'
import script from './tpm.sh'
import { tpmKeyOf, whyUncertified } from './tpm-certificate.ts'
import { makeCredential } from './tpm-credential.ts'

const TpmRule = z
  .strictObject({
    certificateAuthorities: certificateAuthorities.describe(
      'CAs, in PEM, that issue endorsement certificates. Any TPM that one of them has certified may join.',
    ),
    tcti: z
      .string()
      .regex(
        /^(device|swtpm|mssim|tabrmd):[\w/.,=:-]{0,128}$/,
        'must say how to reach the TPM, such as device:/dev/tpm0',
      )
      .optional()
      .describe('How tpm2-tools reach the TPM. By default, device:/dev/tpmrm0.'),
  })
  .describe(
    "A TPM 2.0 whose endorsement key is in the grant's inventory, is certified by a CA, or is accepted by an admin.",
  )
type TpmRule = z.infer<typeof TpmRule>

const partsOf = (text: string) => text.split('.').map((part) => Buffer.from(part, 'base64'))

/** The key, and its hash. The hash is of the key written afresh, so that one key cannot pass for two. */
async function readKey(der: Uint8Array = new Uint8Array()) {
  const key = await crypto.subtle
    .importKey('spki', new Uint8Array(der), { name: 'RSA-OAEP', hash: 'SHA-256' }, true, ['encrypt'])
    .catch(() => undefined)
  if (!key || !('modulusLength' in key.algorithm) || key.algorithm.modulusLength !== 2048)
    throw invalidProof(
      'The endorsement key is not an RSA-2048 public key in DER. Check the TPM with: tpm2_createek -G rsa',
    )
  return { key, tpmKey: tpmKeyOf(new Uint8Array(await crypto.subtle.exportKey('spki', key))) }
}

async function verify(ctx: ProofContext, rule: TpmRule, { proof, secretFor }: Presented) {
  const [der, answer, certificate, chain] = partsOf(proof)
  const { tpmKey } = await readKey(der)
  const secret = secretFor(tpmKey)
  if (answer?.length !== secret.length || !timingSafeEqual(answer, secret))
    throw invalidProof(
      'The answer to the challenge is wrong, so this machine does not hold the endorsement key that it offered. Run the user-data on the machine that has that TPM.',
    )
  const authorities = rule.certificateAuthorities ?? []
  const doubt =
    authorities.length > 0 ? whyUncertified({ tpmKey, certificate, chain }, authorities, ctx.now()) : undefined
  return {
    subject: `tpm:${tpmKey}`,
    validFrom: NEVER_A_COPY,
    tpm: { key: tpmKey, certified: authorities.length > 0 && !doubt, doubt },
  }
}

export const tpm: ProofKind<typeof TpmRule> = {
  rule: TpmRule,
  flags: [
    flag('--tpm', 'require a TPM whose key is in the inventory, certified or approved', { value: 'present' }),
    flag('--tpm-ca <file>', 'a CA that issues endorsement certificates', {
      path: 'certificateAuthorities',
      value: 'certificates',
    }),
    flag('--tpm-tcti <tcti>', 'how to reach the TPM (default: device:/dev/tpmrm0)', { path: 'tcti' }),
  ],
  modules: [script],
  variables: ({ tcti = 'device:/dev/tpmrm0', certificateAuthorities }) => ({
    KJ_TPM: tcti,
    KJ_TPM_CERTIFIED: certificateAuthorities?.length ? 'yes' : '',
  }),
  async challenge(opening, secretFor) {
    const [der, name = new Uint8Array()] = partsOf(opening)
    const { key, tpmKey } = await readKey(der)
    return (await makeCredential(key, name, secretFor(tpmKey))).toString('base64')
  },
  verify,
  namesMachines: ({ certificateAuthorities }) => !certificateAuthorities?.length,
  givesProviderId: () => false,
}
