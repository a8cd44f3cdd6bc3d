// The settings of a KubeletConfiguration. The kubelet ignores a misspelt one in a drop-in, so kubejoin refuses it.
import * as z from 'zod'

const text = z.string().max(4096)
const pairs = z.record(text, text)
const duration = z.string().regex(/^(0|-?(\d+(\.\d+)?(ns|us|ms|s|m|h))+)$/, 'must be a duration, such as 30s or 1h30m')
const reserved = z
  .record(text, text.regex(/^\d*\.?\d+([KMGTPE]i|[numkMGTPE]|e\d+)?$/, 'must be a quantity, such as 500m or 512Mi'))
  .refine(
    (amounts) => Object.keys(amounts).every((name) => /^(cpu|memory|ephemeral-storage|pid|hugepages-.+)$/.test(name)),
    'may only have cpu, memory, ephemeral-storage and pid',
  )
const some = (shape: Record<string, z.ZodType>) => z.strictObject(shape).partial()
const each = (type: z.ZodType, names: string) => Object.fromEntries(names.split(/\s+/).map((name) => [name, type]))

const SETTINGS: Record<string, z.ZodType> = {
  ...each(
    text,
    `address cgroupRoot clusterDomain configMapAndSecretChangeDetectionStrategy containerLogMaxSize contentType
    cpuManagerPolicy hairpinMode healthzBindAddress imagePullCredentialsVerificationPolicy imageServiceEndpoint
    kubeReservedCgroup kubeletCgroups memoryManagerPolicy memoryReservationPolicy podCIDR podLogsDir reservedSystemCPUs
    resolvConf showHiddenMetricsForVersion staticPodPath staticPodURL systemCgroups systemReservedCgroup tlsCertFile
    tlsMinVersion tlsPrivateKeyFile topologyManagerPolicy topologyManagerScope volumePluginDir`,
  ),
  ...each(
    z.boolean(),
    `cgroupsPerQOS cpuCFSQuota enableContentionProfiling enableControllerAttachDetach enableDebugFlagsHandler
    enableDebuggingHandlers enableProfilingHandler enableServer enableSystemLogHandler enableSystemLogQuery failCgroupV1
    failSwapOn kernelMemcgNotification localStorageCapacityIsolation makeIPTablesUtilChains mergeDefaultEvictionSettings
    protectKernelDefaults rotateCertificates seccompDefault serializeImagePulls serverTLSBootstrap singleProcessOOMKill`,
  ),
  ...each(
    z.int(),
    `containerLogMaxFiles containerLogMaxWorkers eventBurst eventRecordQPS evictionMaxPodGracePeriod healthzPort
    imageGCHighThresholdPercent imageGCLowThresholdPercent iptablesDropBit iptablesMasqueradeBit kubeAPIBurst kubeAPIQPS
    maxOpenFiles maxParallelImagePulls maxPods nodeLeaseDurationSeconds nodeStatusMaxImages oomScoreAdj podPidsLimit
    podsPerCore port readOnlyPort registryBurst registryPullQPS`,
  ),
  ...each(
    duration,
    `containerLogMonitorInterval cpuCFSQuotaPeriod cpuManagerReconcilePeriod evictionPressureTransitionPeriod
    fileCheckFrequency httpCheckFrequency imageMaximumGCAge imageMinimumGCAge nodeStatusReportFrequency
    nodeStatusUpdateFrequency runtimeRequestTimeout shutdownGracePeriod shutdownGracePeriodCriticalPods
    streamingConnectionIdleTimeout syncFrequency volumeStatsAggPeriod`,
  ),
  ...each(
    pairs,
    `cpuManagerPolicyOptions defaultPodSysctls evictionHard evictionMinimumReclaim evictionSoft evictionSoftGracePeriod
    qosReserved topologyManagerPolicyOptions`,
  ),
  ...each(reserved, 'kubeReserved systemReserved'),
  ...each(
    z.array(text),
    'allowedUnsafeSysctls clusterDNS enforceNodeAllocatable preloadedImagesVerificationAllowlist tlsCipherSuites',
  ),
  authentication: some({
    x509: some({ clientCAFile: text }),
    webhook: some({ enabled: z.boolean(), cacheTTL: duration }),
    anonymous: some({ enabled: z.boolean() }),
  }),
  authorization: some({ mode: text, webhook: some({ cacheAuthorizedTTL: duration, cacheUnauthorizedTTL: duration }) }),
  cgroupDriver: z.enum(['systemd', 'cgroupfs']),
  crashLoopBackOff: some({ maxContainerRestartPeriod: duration }),
  featureGates: z.record(text, z.boolean()),
  logging: some({
    format: text,
    flushFrequency: duration,
    verbosity: z.int(),
    vmodule: z.array(some({ filePattern: text, verbosity: z.int() })),
    options: some(each(some({ splitStream: z.boolean(), infoBufferSize: text }), 'text json')),
  }),
  memorySwap: some({ swapBehavior: text }),
  memoryThrottlingFactor: z.number(),
  reservedMemory: z.array(some({ numaNode: z.int(), limits: pairs })),
  shutdownGracePeriodByPodPriority: z.array(some({ priority: z.int(), shutdownGracePeriodSeconds: z.int() })),
  staticPodURLHeader: z.record(text, z.array(text)),
  tlsCurvePreferences: z.array(z.int()),
  tracing: some({ endpoint: text, samplingRatePerMillion: z.int() }),
  userNamespaces: some({ idsPerPod: z.int() }),
}

export const KUBELET_CONFIG_KIND = { apiVersion: 'kubelet.config.k8s.io/v1beta1', kind: 'KubeletConfiguration' }

/** The type of each setting. A whole file may be pasted, with its first two lines. */
export const KubeletSettings = z
  .object({
    ...SETTINGS,
    apiVersion: z.literal(KUBELET_CONFIG_KIND.apiVersion),
    kind: z.literal(KUBELET_CONFIG_KIND.kind),
  })
  .partial()

export const OURS = new Map([
  ['registerWithTaints', 'Use taints'],
  ['providerID', 'Use providerId'],
  ['containerRuntimeEndpoint', 'Use criSocket'],
  ['registerNode', 'Remove it'],
])

export const keepsSwap = (spec: { keepSwap?: boolean; kubeletConfig?: Record<string, unknown> }) =>
  Boolean(spec.keepSwap) || spec.kubeletConfig?.failSwapOn === false

/** Alike for a setting and its flag, such as `maxPods` and `max-pods`. */
export const letters = (name: string) => name.toLowerCase().replace(/[^a-z0-9]/g, '')

/** The settings whose flags are spelt otherwise. */
const FLAGS = new Map([
  ['contentType', 'kube-api-content-type'],
  ['enableContentionProfiling', 'contention-profiling'],
  ['eventRecordQPS', 'event-qps'],
  ['imageGCHighThresholdPercent', 'image-gc-high-threshold'],
  ['imageGCLowThresholdPercent', 'image-gc-low-threshold'],
  ['imageMinimumGCAge', 'minimum-image-ttl-duration'],
  ['podPidsLimit', 'pod-max-pids'],
  ['registryPullQPS', 'registry-qps'],
  ['reservedSystemCPUs', 'reserved-cpus'],
  ['serverTLSBootstrap', 'rotate-server-certificates'],
  ['staticPodPath', 'pod-manifest-path'],
  ['staticPodURL', 'manifest-url'],
  ['staticPodURLHeader', 'manifest-url-header'],
])

export const lettersOfFlag = (setting: string) => letters(FLAGS.get(setting) ?? setting)

function faultOf(name: string): string | undefined {
  if (Object.hasOwn(KubeletSettings.shape, name)) return undefined
  if (OURS.has(name)) return `is set by kubejoin. ${OURS.get(name)}`
  const meant = Object.keys(SETTINGS).find((known) => letters(known) === letters(name))
  return meant
    ? `is spelt ${meant}`
    : 'is no setting of the kubelet that kubejoin knows. Check its spelling. For a newer one, write a drop-in with files, and name its directory in kubeletArgs as config-dir'
}

// The API and the CRD describe it as a plain map, so that neither has to repeat the kubelet's own reference.
export const KubeletConfig = z
  .record(z.string().max(64), z.unknown())
  .refine((settings) => Object.keys(settings).length > 0, 'must hold a setting. Remove it, or add one')
  .refine((settings) => JSON.stringify(settings).length <= 32_768, { message: 'must be at most 32 KiB', abort: true })
  .superRefine((settings, check) => {
    for (const name of Object.keys(settings)) {
      const message = faultOf(name)
      if (message) check.addIssue({ code: 'custom', path: [name], message })
    }
    for (const issue of KubeletSettings.safeParse(settings).error?.issues ?? []) check.addIssue({ ...issue })
  })
  .describe("Settings of a KubeletConfiguration, such as shutdownGracePeriod. They are laid over the cluster's.")
