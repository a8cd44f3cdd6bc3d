import * as z from 'zod'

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
