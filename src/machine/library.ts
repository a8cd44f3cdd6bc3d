import checkDisk from './checks/disk.sh'
import findings from './checks/findings.sh'
import checkHost from './checks/host.sh'
import checkNetwork from './checks/network.sh'
import { parseModule } from './modules.ts'
import packages from './os/packages.sh'
import repositories from './os/repositories.sh'
import rpm from './os/rpm.sh'
import system from './os/system.sh'
import { families, OS_FAMILIES } from './os/table.ts'
import trust from './os/trust.sh'
import address from './resident/address.sh'
import basics from './resident/basics.sh'
import certificate from './resident/certificate.sh'
import clusterData from './resident/cluster-data.sh'
import complaints from './resident/complaints.sh'
import dropIn from './resident/drop-in.sh'
import files from './resident/files.sh'
import http from './resident/http.sh'
import owner from './resident/owner.sh'
import resume from './resident/resume.sh'
import rival from './resident/rival.sh'
import containerd from './runtime/containerd.sh'
import containerdFiles from './runtime/containerd-files.sh'
import containerdInstall from './runtime/containerd-install.sh'
import containerdLogins from './runtime/containerd-logins.sh'
import containerdMirrors from './runtime/containerd-mirrors.sh'
import containerdSettings from './runtime/containerd-settings.sh'
import containerdVersion from './runtime/containerd-version.sh'
import crio from './runtime/crio.sh'
import images from './runtime/images.sh'
import mirrors from './runtime/mirrors.sh'
import prepared from './runtime/prepared.sh'
import registries from './runtime/registries.sh'
import runtime from './runtime/runtime.sh'
import toml from './runtime/toml.sh'
import admission from './steps/admission.sh'
import comeback from './steps/comeback.sh'
import commands from './steps/commands.sh'
import controlPlane from './steps/control-plane.sh'
import copies from './steps/copies.sh'
import download from './steps/download.sh'
import endpoint from './steps/endpoint.sh'
import environment from './steps/environment.sh'
import explain from './steps/explain.sh'
import failure from './steps/failure.sh'
import grantFacts from './steps/grant-facts.sh'
import grantFiles from './steps/grant-files.sh'
import hardware from './steps/hardware.sh'
import helpers from './steps/helpers.sh'
import host from './steps/host.sh'
import instanceData from './steps/instance-data.sh'
import inventory from './steps/inventory.sh'
import join from './steps/join.sh'
import kernel from './steps/kernel.sh'
import log from './steps/log.sh'
import node from './steps/node.sh'
import nodeFiles from './steps/node-files.sh'
import ownCluster from './steps/own-cluster.sh'
import providerId from './steps/provider-id.sh'
import proxy from './steps/proxy.sh'
import redact from './steps/redact.sh'
import requirements from './steps/requirements.sh'
import resident from './steps/resident.sh'
import secretFiles from './steps/secret-files.sh'
import secrets from './steps/secrets.sh'
import service from './steps/service.sh'
import serving from './steps/serving.sh'
import software from './steps/software.sh'
import start from './steps/start.sh'
import state from './steps/state.sh'
import swap from './steps/swap.sh'
import units from './steps/units.sh'
import verify from './steps/verify.sh'
import warnings from './steps/warnings.sh'
import written from './steps/written.sh'
import call from './stub/call.sh'
import goingBack from './update/going-back.sh'
import joined from './update/joined.sh'
import updateRequest from './update/request.sh'
import restart from './update/restart.sh'
import updateSettings from './update/settings.sh'
import undo from './update/undo.sh'
import upgrade from './update/upgrade.sh'

/** The modules that belong to no action, distribution or proof. A script gets those that it needs. */
export const LIBRARY = [
  address,
  admission,
  basics,
  call,
  certificate,
  checkDisk,
  checkHost,
  checkNetwork,
  clusterData,
  commands,
  complaints,
  containerd,
  containerdFiles,
  containerdInstall,
  containerdLogins,
  containerdMirrors,
  containerdSettings,
  containerdVersion,
  controlPlane,
  comeback,
  copies,
  crio,
  download,
  dropIn,
  endpoint,
  environment,
  explain,
  failure,
  files,
  findings,
  grantFacts,
  grantFiles,
  hardware,
  helpers,
  host,
  http,
  images,
  instanceData,
  inventory,
  join,
  kernel,
  log,
  mirrors,
  node,
  ownCluster,
  nodeFiles,
  owner,
  packages,
  prepared,
  providerId,
  proxy,
  redact,
  registries,
  repositories,
  requirements,
  resident,
  resume,
  rival,
  rpm,
  runtime,
  secretFiles,
  secrets,
  service,
  serving,
  software,
  start,
  state,
  swap,
  system,
  toml,
  trust,
  units,
  verify,
  warnings,
  written,
  goingBack,
  joined,
  restart,
  undo,
  updateRequest,
  updateSettings,
  upgrade,
  families,
  ...OS_FAMILIES.map(({ module }) => module),
].map(parseModule)
