use super::*;

const ID: &str = "0123456789abcdef0123456789abcdef";
const TASK: &str = "0b7f3a52-6c1d-4e0a-9a55-3f1d2c4b5a69";
const GATHERED: &str = "/b/namespaces/ns/pods/api/main/main/logs";

/// Name, pod, program, host, cluster and root.
fn described(path: &str) -> String {
    let identity = place(path.as_ref(), false).identity;
    let pod = identity.pod.map_or(String::new(), |pod| {
        format!("{}/{}/{}", pod.namespace, pod.name, pod.container)
    });
    let root = identity.root.display().to_string();
    let Identity {
        name,
        program,
        host,
        cluster,
        ..
    } = identity;
    [name, pod, program, host, cluster, root].join("|")
}

#[test]
fn layouts_of_pods() {
    let sos = "/sosreport-cp-1-03141592-2027-01-02-abcdefg";
    for (path, expected) in [
        (
            "/l/c1-control-plane2/pods/ns_api_1/main/3.log.20270102-030405.gz".into(),
            "api|ns/api/main|main|c1-control-plane2|c1|/l/c1-control-plane2".into(),
        ),
        (
            format!("/var/log/containers/api_ns_main-{ID}{ID}.log"),
            "api|ns/api/main|main|||/var/log".into(),
        ),
        (
            "/east/ns_api_1/main/0.log".into(),
            "api|ns/api/main|main|||/east".into(),
        ),
        (
            format!("{GATHERED}/rotated/0.log.20270102-030405.gz"),
            "api|ns/api/main|main|||/b".into(),
        ),
        (
            "/d/kube-system/etcd-cp/logs.txt".into(),
            "etcd-cp|kube-system/etcd-cp/|etcd-cp|||/d".into(),
        ),
        (
            format!("/s3/{TASK}/kube-apiserver-audit-{ID}/000001.gz"),
            format!("kube-apiserver-{ID}|/kube-apiserver-{ID}/|kube-apiserver|||/s3"),
        ),
        (
            "/n-2027-01-02_03_04_05/rke2/podlogs/kube-system-web-n-previous".into(),
            "web-n|kube-system/web-n/||n||/n-2027-01-02_03_04_05/rke2".into(),
        ),
        (
            "/k8s/podlogs/k8s_main_api_ns_1_0".into(),
            "api|ns/api/main|main|||/k8s".into(),
        ),
        (
            format!("{sos}/sos_commands/kubernetes/kubectl_--namespace_ns_logs_api_-c_main"),
            format!("api|ns/api/main|main|cp-1||{sos}/var/log"),
        ),
    ] {
        let (path, expected): (String, String) = (path, expected);
        assert_eq!(described(&path), expected);
    }
}

#[test]
fn layouts_of_programs() {
    for (path, expected) in [
        (
            "/l/kube-apiserver.cp.a.b.log.INFO.20270102-030405.7",
            "kube-apiserver||kube-apiserver|cp||",
        ),
        ("/l/etcd.WARNING", "etcd||etcd|||"),
        (
            "/b/audit_logs/openshift-apiserver/m-0-audit-2027-01-02T03-04-05.678.log.gz",
            "m-0-audit||openshift-apiserver|m-0||",
        ),
        (
            "/b/host_service_logs/masters/crio_service.log",
            "crio_service||crio|||",
        ),
        (
            "/b/nodes/m/m_logs_kubelet.gz",
            "m_logs_kubelet||kubelet|m||",
        ),
        (
            "/sosreport-cp-1-2027-01-02-abc/sos_commands/k/journalctl_--unit_k3s_--boot",
            "journalctl_--unit_k3s_--boot||k3s|cp-1||",
        ),
        (
            "/i/snap.microk8s.daemon-kubelite/journal.log",
            "journal||microk8s.daemon-kubelite|||",
        ),
        ("/r/journald/rke2-server", "rke2-server||rke2-server|||"),
        ("/r/k8s/containerlogs/nginx", "nginx||nginx|||"),
        (
            "/t/10.0.0.1/kubernetes-logs/kube-system/web-exited.log",
            "web||web|10.0.0.1||",
        ),
        ("/t/n/service-logs/apid.log", "apid||apid|n||"),
        ("/l/kubelet.log.1", "kubelet||kubelet|||"),
    ] {
        assert_eq!(described(path), expected);
    }
}

#[test]
fn other_paths_say_nothing() {
    for (path, name) in [
        ("/l/api.log", "api"),
        ("/var/log/messages-20270102", "messages"),
        ("/home/me/logs.txt", "logs"),
        ("/l/parts/000001.gz", "000001"),
    ] {
        assert_eq!(described(path), format!("{name}|||||"));
    }
}

#[test]
fn header_shows_a_dump_of_any_namespace() {
    let pod = place("/d/shop/web/logs.txt".as_ref(), true).identity.pod;
    assert_eq!(pod, Some(crate::model::Pod::new("shop", "web", "")));
}

#[test]
fn files_of_one_log_sort_oldest_first() {
    let stream = format!("/{TASK}/web");
    for (folder, names) in [
        ("/pods/n_p_1/c", &["2.log.1.gz", "2.log", "10.log"][..]),
        (
            GATHERED,
            &[
                "previous.log",
                "rotated/1.log.20270102-030405.gz",
                "rotated/1.log.20270102-040000",
                "current.log",
            ],
        ),
        (&stream, &["000000.gz", "000001.gz"]),
        ("/k3s/podlogs", &["a-b-previous", "a-b"]),
        ("/n/kubernetes-logs/ns", &["a-exited.log", "a.log"]),
        (
            "/l",
            &[
                "a.h.u.log.INFO.20270102-030405.900",
                "a.h.u.log.INFO.20270102-040000.12.gz",
            ],
        ),
    ] {
        let place_of = |name| place(&Path::new(folder).join(name), false);
        let places: Vec<_> = names.iter().map(place_of).collect();
        for pair in places.windows(2) {
            assert_eq!(pair[0].log, pair[1].log);
            assert!(pair[0].order < pair[1].order, "{names:?}");
        }
    }
}
