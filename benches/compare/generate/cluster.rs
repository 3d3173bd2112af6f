//! What the imagined cluster holds, who talks to it, and what they ask for.

use super::dice::Dice;

pub const VERSION: &str = "v1.34.3";

/// Group, plural and Go type, the busiest first.
const BUILT_IN: &str = "coordination.k8s.io/leases/coordination.Lease /pods/core.Pod /events/core.Event \
    /configmaps/core.ConfigMap /nodes/core.Node /serviceaccounts/core.ServiceAccount /secrets/core.Secret \
    apiextensions.k8s.io/customresourcedefinitions/apiextensions.CustomResourceDefinition \
    apps/deployments/apps.Deployment apps/replicasets/apps.ReplicaSet /endpoints/core.Endpoints \
    discovery.k8s.io/endpointslices/discovery.EndpointSlice /services/core.Service batch/jobs/batch.Job \
    apps/daemonsets/apps.DaemonSet apps/statefulsets/apps.StatefulSet /namespaces/core.Namespace \
    apiregistration.k8s.io/apiservices/apiregistration.APIService \
    /persistentvolumeclaims/core.PersistentVolumeClaim rbac.authorization.k8s.io/clusterroles/rbac.ClusterRole \
    rbac.authorization.k8s.io/rolebindings/rbac.RoleBinding networking.k8s.io/ingresses/networking.Ingress \
    storage.k8s.io/csinodes/storage.CSINode autoscaling/horizontalpodautoscalers/autoscaling.HorizontalPodAutoscaler";
const CLUSTER_SCOPED: [&str; 6] = [
    "nodes",
    "customresourcedefinitions",
    "namespaces",
    "apiservices",
    "clusterroles",
    "csinodes",
];
const CONTROLLERS: &str = "replicaset-controller deployment-controller generic-garbage-collector job-controller \
    endpointslice-controller daemon-set-controller node-controller statefulset-controller namespace-controller \
    endpoint-controller cronjob-controller service-account-controller root-ca-cert-publisher resourcequota-controller";
const WORDS: &str = "billing search gateway ledger catalog checkout identity ingest telemetry storefront mailer \
    inventory pricing media routing fraud archive warehouse tenancy notifications backup policy mesh queue";
const OPERATORS: usize = 10;
const CRDS: usize = 80;
const BUSY_CRDS: usize = 12;
const WEBHOOKS: usize = 8;
const NAMESPACES: usize = 40;

#[derive(Clone)]
pub struct Resource {
    pub group: String,
    pub plural: String,
    pub go_type: String,
}

#[derive(Clone)]
pub struct Client {
    pub agent: String,
    pub user: String,
    pub accept: &'static str,
}

#[derive(Clone)]
pub struct Webhook {
    pub name: String,
    pub service: String,
    pub admission: &'static str,
    pub fails_open: bool,
}

pub struct Request {
    pub id: String,
    pub verb: &'static str,
    pub client: Client,
    pub address: String,
    pub resource: Resource,
    pub namespace: String,
    /// Empty for a request to a collection.
    pub name: String,
    pub subresource: &'static str,
}

pub struct Cluster {
    pub resources: Vec<Resource>,
    pub crds: Vec<Resource>,
    pub webhooks: Vec<Webhook>,
    pub namespaces: Vec<String>,
    clients: Vec<Client>,
    words: Vec<&'static str>,
}

impl Cluster {
    pub fn new(dice: &mut Dice) -> Self {
        let words: Vec<_> = WORDS.split_whitespace().collect();
        let mut pair = |joint: &str| format!("{}{joint}{}", dice.any(&words), dice.any(&words));
        let operators: Vec<_> = (0..OPERATORS).map(|_| pair("-")).collect();
        let namespaces = ["kube-system".into()]
            .into_iter()
            .chain((1..NAMESPACES).map(|_| pair("-")))
            .collect();
        let crd = |index: usize| Resource {
            group: format!("{}.example.com", operators[index % OPERATORS]),
            plural: pair("") + "s",
            go_type: "unstructured.Unstructured".into(),
        };
        let crds: Vec<_> = (0..CRDS).map(crd).collect();
        let built_in = BUILT_IN.split_whitespace().map(|entry| {
            let parts: Vec<_> = entry.split('/').collect();
            Resource {
                group: parts[0].into(),
                plural: parts[1].into(),
                go_type: parts[2].into(),
            }
        });
        let webhook = |(index, operator): (usize, &String)| Webhook {
            name: format!("{}.{operator}.example.com", dice.any(&words)),
            service: format!("{operator}-webhook"),
            admission: if index.is_multiple_of(2) {
                "mutating"
            } else {
                "validating"
            },
            fails_open: index % 3 != 1,
        };
        Self {
            resources: built_in.chain(crds[..BUSY_CRDS].iter().cloned()).collect(),
            webhooks: operators[..WEBHOOKS]
                .iter()
                .enumerate()
                .map(webhook)
                .collect(),
            clients: clients(&operators),
            crds,
            namespaces,
            words,
        }
    }

    pub fn object_name(&self, dice: &mut Dice) -> String {
        let word = dice.any(&self.words);
        match dice.number(0..3) {
            0 => format!("{word}-{}", dice.any(&self.words)),
            1 => format!("{word}-{}", dice.suffix(5)),
            _ => format!("{word}-{}-{}", dice.suffix(10), dice.suffix(5)),
        }
    }

    pub fn request(&self, dice: &mut Dice) -> Request {
        let resource = dice.popular(&self.resources).clone();
        let is_lease = resource.plural == "leases";
        let verb = if is_lease {
            dice.weighted(&[(65, "PUT"), (35, "GET")])
        } else {
            let writes = [
                (32, "POST"),
                (16, "PUT"),
                (14, "PATCH"),
                (3, "APPLY"),
                (5, "DELETE"),
            ];
            if dice.percent(35) {
                dice.weighted(&[(3, "GET"), (1, "LIST")])
            } else {
                dice.weighted(&writes)
            }
        };
        let is_everywhere =
            CLUSTER_SCOPED.contains(&&*resource.plural) || (verb == "LIST" && dice.percent(50));
        let id = dice.uuid();
        let client = if dice.percent(40) {
            dice.any(&self.clients)
        } else {
            dice.popular(&self.clients)
        };
        let address = dice.address();
        let namespace = if is_everywhere {
            String::new()
        } else {
            dice.popular(&self.namespaces).clone()
        };
        let is_collection = matches!(verb, "POST" | "LIST");
        let name = if is_collection {
            String::new()
        } else {
            self.object_name(dice)
        };
        let is_status = matches!(verb, "PUT" | "PATCH") && !is_lease && dice.percent(50);
        Request {
            id,
            verb,
            client: client.clone(),
            address,
            resource,
            namespace,
            name,
            subresource: if is_status { "status" } else { "" },
        }
    }
}

fn clients(operators: &[String]) -> Vec<Client> {
    let core = |program: &str, role: &str, user: &str| Client {
        agent: format!("{program}/{VERSION} (linux/amd64) kubernetes/df11db1{role}"),
        user: user.into(),
        accept: "application/vnd.kubernetes.protobuf, */*",
    };
    let other = |agent: &str, user: &str| Client {
        agent: agent.into(),
        user: user.into(),
        accept: "application/json, */*",
    };
    let mut clients = vec![
        core("kubelet", "", "system:node:worker-1"),
        core(
            "kube-scheduler",
            "/leader-election",
            "system:kube-scheduler",
        ),
        core(
            "kube-controller-manager",
            "/leader-election",
            "system:kube-controller-manager",
        ),
        core("kube-apiserver", "", "system:apiserver"),
        core("kubectl", "", "kubernetes-admin"),
        other("Helm/3.15.2", "system:serviceaccount:delivery:deployer"),
        other(
            "OpenAPI-Generator/33.1.0/python",
            "system:serviceaccount:delivery:jobs",
        ),
    ];
    for (index, operator) in operators.iter().enumerate() {
        let role = if index.is_multiple_of(2) {
            "/leader-election"
        } else {
            ""
        };
        let agent = format!("{operator}-operator/v0.0.0 (linux/amd64) kubernetes/$Format{role}");
        clients.push(other(
            &agent,
            &format!("system:serviceaccount:{operator}:operator"),
        ));
    }
    for controller in CONTROLLERS.split_whitespace() {
        let account = format!("system:serviceaccount:kube-system:{controller}");
        clients.push(core(
            "kube-controller-manager",
            &format!("/{account}"),
            &account,
        ));
    }
    clients
}

impl Request {
    pub fn path(&self) -> String {
        let Resource { group, plural, .. } = &self.resource;
        let root = if group.is_empty() {
            "/api/v1".into()
        } else {
            format!("/apis/{group}/v1")
        };
        let scope = if self.namespace.is_empty() {
            ""
        } else {
            "namespaces"
        };
        join_path(&[
            &root,
            scope,
            &self.namespace,
            plural,
            &self.name,
            self.subresource,
        ])
    }

    pub fn storage_key(&self) -> String {
        format!(
            "/{}",
            join_path(&[&self.resource.plural, &self.namespace, &self.name])
        )
    }
}

fn join_path(parts: &[&str]) -> String {
    parts
        .iter()
        .copied()
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join("/")
}
