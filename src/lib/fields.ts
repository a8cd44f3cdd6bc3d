import * as z from 'zod'
import { isRange } from './addresses.ts'
import { DURATION, NEVER, parseDuration } from './time.ts'

const DNS_LABEL = '[a-z0-9]([-a-z0-9]*[a-z0-9])?'
export const DNS_NAME = new RegExp(`^${DNS_LABEL}(\\.${DNS_LABEL})*$`)

/** A node's or a grant's name. 63 characters is the most that a label's value holds. */
export const nameField = z
  .string()
  .max(63, 'must be at most 63 characters')
  .regex(DNS_NAME, 'must be lower-case letters, digits, "-" and ".", and start and end with a letter or digit')

export const timeField = z.iso.datetime({
  offset: true,
  error: 'must be an RFC 3339 time with its zone, such as 2030-01-31T00:00:00Z',
})

export const expiryField = z.union([timeField, z.literal(NEVER)], 'must be an RFC 3339 time, or never')

export const durationField = (min: string, max: string) =>
  z
    .string()
    .regex(DURATION, { error: 'must be a duration, such as 90s, 15m, 12h or 30d', abort: true })
    .refine((text) => {
      const ms = parseDuration(text)
      return ms >= parseDuration(min) && ms <= parseDuration(max)
    }, `must be between ${min} and ${max}`)

// A shell variable cannot hold NUL, and YAML parsers disagree about the other control characters.
const CONTROL_CHARACTER = /(?![\t\n\r])[\p{Cc}\p{Cs}\u2028\u2029\ufffe\uffff]/u

/** Free text, with tabs and newlines but no other control characters. */
export const textField = (max: number) =>
  z
    .string()
    .max(max)
    .refine((text) => !CONTROL_CHARACTER.test(text), 'must not hold control characters')

export const rangeField = z.string().max(64).refine(isRange, 'must be a CIDR range, such as 192.0.2.0/24')

/** Who did something, when and why. */
export const Act = z.object({ at: timeField, by: z.string(), reason: z.string().optional() })
export type Act = z.infer<typeof Act>

/** An http or https URL with no character that a shell, TOML, systemd or a package manager would read as syntax. */
export const urlField = ({ credentials = false } = {}) =>
  z
    .string()
    .max(1024)
    .regex(/^https?:\/\/[\w.~:/@%+=,!*[\]-]+$/, {
      error: 'must be an http:// or https:// URL with no query, and with special characters percent-encoded',
      abort: true,
    })
    .refine((text) => URL.canParse(text), 'must be a valid URL')
    .refine((text) => credentials || !/^https?:\/\/[^/]*@/.test(text), 'must not hold a user name or password')

export const pathField = z
  .string()
  .max(1024)
  .refine((path) => /^(\/[^/\p{Cc}\p{Cs}]+)+$/u.test(path), 'must be the absolute path of a file')

const UUID = /^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$/
export const uuidField = z.string().regex(UUID, 'must be a UUID, such as 0f8fad5b-d9cb-469f-a165-70867728950e')

/** A word in which each {KEY} stands for the output of `cloud-init query KEY`. */
export const templateField = (message: string) =>
  z
    .string()
    .max(256)
    .regex(/^([\w:/.@=+-]|\{\w[\w.-]*\})+$/, message)
