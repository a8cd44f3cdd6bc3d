// What one of the doctor's checks answers. Distributions have checks of their own.
export interface Verdict {
  status: 'ok' | 'warning' | 'failed' | 'unchecked'
  detail: string
  fix?: string
}

const withFix =
  (status: Verdict['status']) =>
  (detail: string, fix: string): Verdict => ({ status, detail, fix })

export const ok = (detail: string): Verdict => ({ status: 'ok', detail })
export const warning = withFix('warning')
export const failed = withFix('failed')
export const unchecked = withFix('unchecked')

export const REINSTALL = 'Run kubejoin install, or apply the chart or manifests again.'
export const AS_ADMIN = "Run kubejoin doctor with a cluster admin's kubeconfig."
