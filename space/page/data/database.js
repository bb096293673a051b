// IndexedDB, with promises. Where it is refused or full, the page goes on from memory and says so.

const STORES = ["work", "files", "addresses"];

const opened = new Promise((resolve, reject) => {
  const request = indexedDB.open("zoo", 1);
  request.onupgradeneeded = () => STORES.map((name) => request.result.createObjectStore(name));
  request.onsuccess = () => resolve(request.result);
  request.onerror = () => reject(request.error);
});

async function ask(store, mode, method, ...values) {
  try {
    const transaction = (await opened).transaction(store, mode);
    const request = transaction.objectStore(store)[method](...values);
    transaction.commit();
    return await new Promise((resolve, reject) => {
      transaction.oncomplete = () => resolve(request.result);
      transaction.onabort = () => reject(transaction.error);
    });
  } catch {
    database.onfailure();
  }
}

export const database = {
  onfailure() {},
  get: (store, key) => ask(store, "readonly", "get", key),
  keys: (store) => ask(store, "readonly", "getAllKeys"),
  values: (store) => ask(store, "readonly", "getAll"),
  put: (store, key, value) => ask(store, "readwrite", "put", value, key),
  remove: (store, key) => ask(store, "readwrite", "delete", key),
};
