# Bakes an image whose machines join with no package repository. See "Packer" in docs/provisioners.md.

variable "script" {
  type        = string
  description = "A file with the output of: kubejoin script GRANT --action prepare"
}

variable "host" {
  type        = string
  description = "The address of a fresh machine, whose disk you will copy."
}

variable "user" {
  type        = string
  default     = "root"
  description = "Any user but root needs sudo without a password."
}

variable "key" {
  type        = string
  description = "A file with the user's private SSH key."
}

# This source needs no plugin, and leaves the snapshot to you. Your platform's source makes the machine and the image too.
source "null" "node" {
  ssh_host             = var.host
  ssh_username         = var.user
  ssh_private_key_file = var.key
}

locals {
  as_root = "${var.user == "root" ? "" : "sudo -n "}sh -e {{ .Path }}"
}

build {
  sources = ["source.null.node"]

  # The first boot may still be installing packages. Status 2 stands for warnings.
  provisioner "shell" {
    inline           = ["cloud-init status --wait"]
    execute_command  = local.as_root
    valid_exit_codes = [0, 2]
  }

  # The script may hold a proxy's URL, so it is kept off the disk.
  provisioner "shell" {
    script          = var.script
    remote_folder   = "/dev/shm"
    execute_command = local.as_root
  }

  # Each machine from the image then gets a machine id of its own, and runs its own user-data. The id's file is emptied here
  # because Debian 12's "cloud-init clean --machine-id" deletes it, and systemd needs it while the disk is still read-only.
  provisioner "shell" {
    inline          = ["cloud-init clean --logs", "rm -f /var/lib/dbus/machine-id", ": >/etc/machine-id"]
    execute_command = local.as_root
  }
}
